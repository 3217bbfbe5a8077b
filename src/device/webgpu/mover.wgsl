// Copies, clears or writes words, for the small jobs that are not worth ending a compute pass.
struct Job {
    target_start: u32,
    source_start: u32,
    count: u32,
    kind: u32, // 0 copies, 1 clears, 2 writes `words`
    words: array<vec4<u32>, 255>,
}

@group(0) @binding(0) var<storage, read_write> target_block: array<u32>;
@group(0) @binding(1) var<storage, read_write> source_block: array<u32>;
@group(1) @binding(0) var<uniform> job: Job;

@compute @workgroup_size(128)
fn weft_main(@builtin(global_invocation_id) id: vec3<u32>,
             @builtin(num_workgroups) grid: vec3<u32>) {
    for (var i = id.x; i < job.count; i += grid.x * 128u) {
        var word = 0u;
        if (job.kind == 0u) { word = source_block[job.source_start + i]; }
        if (job.kind == 2u) { word = job.words[i / 4u][i % 4u]; }
        target_block[job.target_start + i] = word;
    }
}
