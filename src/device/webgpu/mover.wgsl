// Copies, clears or writes words. Copies and clears start on a boundary of four.
struct Job {
    target_start: u32,
    source_start: u32,
    count: u32,
    kind: u32, // 0 copies, 1 clears, 2 writes `words`
    words: array<vec4<u32>, 255>,
}

@group(0) @binding(0) var<storage, read_write> target_words: array<u32>;
@group(0) @binding(1) var<storage, read_write> target_vectors: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> source_words: array<u32>;
@group(0) @binding(3) var<storage, read_write> source_vectors: array<vec4<u32>>;
@group(1) @binding(0) var<uniform> job: Job;

@compute @workgroup_size(256)
fn weft_main(@builtin(global_invocation_id) id: vec3<u32>,
             @builtin(num_workgroups) grid: vec3<u32>) {
    let threads = grid.x * 256u;
    let vectors = select(job.count / 4u, 0u, job.kind == 2u);
    for (var i = id.x; i < vectors; i += threads) {
        var vector = vec4<u32>();
        if (job.kind == 0u) { vector = source_vectors[job.source_start / 4u + i]; }
        target_vectors[job.target_start / 4u + i] = vector;
    }
    for (var i = vectors * 4u + id.x; i < job.count; i += threads) {
        var word = 0u;
        if (job.kind == 0u) { word = source_words[job.source_start + i]; }
        if (job.kind == 2u) { word = job.words[i / 4u][i % 4u]; }
        target_words[job.target_start + i] = word;
    }
}
