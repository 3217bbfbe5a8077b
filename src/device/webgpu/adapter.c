// WebGPU adapters: what there is, what each can do, and getting a device from one.
#include "base/memory.h"
#include "device/threads.h"
#include "device/webgpu/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    VENDOR_GOOGLE = 0x1ae0,
    VENDOR_NVIDIA = 0x10de,
    MAX_LISTED = 64,
    // Mesa 22's lavapipe gives wrong shuffles, and 26's is the oldest seen to give right ones.
    FIRST_MESA_WITH_SUBGROUPS = 26,
    // Of Metal's buffers, wgpu takes one for the arguments and one for the arrays' sizes.
    METAL_OWN_BUFFERS = 2,
    METAL_BUFFERS = 31,
    // Metal gives each pipeline a limit of its own, by its registers, and skips a launch past it
    // without a word. This much is what WebGPU promises on every device.
    METAL_BLOCK_THREADS = 256,
    LAVAPIPE_LOOP_ROUNDS = 65535,
    // A processor runs a block's warps one after another.
    SOFTWARE_BLOCK_THREADS = 64,
    // NVIDIA's Vulkan driver runs a block with more a third slower.
    FAST_SHARED_BYTES = 24 << 10,
};

static const struct {
    int feature;
    wf_limit limit;
} optional_features[] = {
    {WGPUNativeFeature_PushConstants, WF_LIMIT_PUSH_CONSTANT_BYTES},
    {WGPUNativeFeature_Subgroup, WF_LIMIT_SUBGROUP_SIZE},
    {WGPUNativeFeature_ShaderF64, WF_LIMIT_FLOAT64},
    {WGPUNativeFeature_ShaderInt64, WF_LIMIT_INT64},
    {WGPUFeatureName_TimestampQuery, WF_LIMIT_TIMESTAMPS},
};

struct all_limits {
    WGPULimits standard;
    WGPUNativeLimits native;
};

void webgpu_copy_string(char *target, size_t capacity, WGPUStringView view) {
    size_t length = view.data ? strnlen(view.data, MIN(view.length, capacity - 1)) : 0;
    if (length) memcpy(target, view.data, length);
    target[length] = '\0';
}

// Of the device if there is one, else of the adapter.
static wf_status read_limits(WGPUAdapter adapter, WGPUDevice device, struct all_limits *limits) {
    *limits = (struct all_limits){.native.chain.sType = (WGPUSType)WGPUSType_NativeLimits};
    limits->standard.nextInChain = &limits->native.chain;
    WGPUStatus status = device ? wgpuDeviceGetLimits(device, &limits->standard)
                               : wgpuAdapterGetLimits(adapter, &limits->standard);
    if (status == WGPUStatus_Success) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "WebGPU did not give the adapter's limits");
}

static enum adapter_kind kind_of(WGPUAdapterType type) {
    switch (type) {
    case WGPUAdapterType_DiscreteGPU: return ADAPTER_DISCRETE;
    case WGPUAdapterType_IntegratedGPU: return ADAPTER_INTEGRATED;
    case WGPUAdapterType_CPU: return ADAPTER_SOFTWARE;
    default: return ADAPTER_UNKNOWN;
    }
}

static bool is_lavapipe(const struct wf_adapter *adapter) {
    return strncmp(adapter->name, "llvmpipe", strlen("llvmpipe")) == 0;
}

// wgpu-native does not report the size, and on most hardware it varies between kernels. NVIDIA's
// is 32, and lavapipe's is the vector width in its name, as in "llvmpipe (LLVM 21, 256 bits)".
static uint64_t fixed_subgroup_size(const struct wf_adapter *adapter) {
    if (adapter->is_nvidia) return 32;
    const char *comma = strrchr(adapter->name, ','), *mesa = strstr(adapter->driver, "Mesa ");
    if (!is_lavapipe(adapter) || !comma || !mesa) return 0;
    if (strtoul(mesa + strlen("Mesa "), NULL, 10) < FIRST_MESA_WITH_SUBGROUPS) return 0;
    unsigned long bits = strtoul(comma + 1, NULL, 10);
    return bits == 128 || bits == 256 || bits == 512 ? bits / 32 : 0;
}

static void name_adapter(const WGPUAdapterInfo *info, struct wf_adapter *adapter) {
    char vendor[100], description[100];
    const char *api = info->backendType == WGPUBackendType_Vulkan  ? "Vulkan"
                      : info->backendType == WGPUBackendType_Metal ? "Metal"
                      : info->backendType == WGPUBackendType_D3D12 ? "Direct3D 12"
                                                                   : "WebGPU";
    webgpu_copy_string(adapter->name, sizeof adapter->name, info->device);
    webgpu_copy_string(vendor, sizeof vendor, info->vendor);
    webgpu_copy_string(description, sizeof description, info->description);
    snprintf(adapter->driver, sizeof adapter->driver, "%s, %s %s", api, vendor, description);
}

static void take_limits(const struct all_limits *all, struct wf_adapter *adapter) {
    const WGPULimits *given = &all->standard;
    uint64_t *limits = adapter->limits;
    bool is_software = adapter->kind == ADAPTER_SOFTWARE;
    // A software driver would overcommit the host's memory rather than fail.
    limits[WF_LIMIT_MEMORY_BYTES] =
        is_software ? (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)
                    : UINT64_MAX;
    limits[WF_LIMIT_BINDING_BYTES] = MIN(given->maxStorageBufferBindingSize, given->maxBufferSize);
    limits[WF_LIMIT_BINDINGS] = MIN(given->maxStorageBuffersPerShaderStage, MAX_BINDINGS);
    limits[WF_LIMIT_BLOCK_THREADS] =
        MIN(given->maxComputeInvocationsPerWorkgroup,
            MIN(given->maxComputeWorkgroupSizeX, given->maxComputeWorkgroupSizeY));
    limits[WF_LIMIT_SHARED_BYTES] = given->maxComputeWorkgroupStorageSize;
    limits[WF_LIMIT_GRID_BLOCKS] = MIN(given->maxComputeWorkgroupsPerDimension, INT32_MAX);
    limits[WF_LIMIT_ARGUMENT_BYTES] = MAX_ARGUMENT_BYTES;
    limits[WF_LIMIT_PUSH_CONSTANT_BYTES] = MIN(all->native.maxPushConstantSize, MAX_ARGUMENT_BYTES);
    limits[WF_LIMIT_PROCESSORS] = is_software                         ? thread_processors()
                                  : adapter->kind == ADAPTER_DISCRETE ? 128
                                                                      : 16;
    limits[WF_LIMIT_FLOAT64] = limits[WF_LIMIT_INT64] = limits[WF_LIMIT_TIMESTAMPS] = 1;
}

static void narrow_for_metal(uint64_t limits[LIMIT_COUNT]) {
    limits[WF_LIMIT_BINDINGS] = MIN(limits[WF_LIMIT_BINDINGS], METAL_BUFFERS - METAL_OWN_BUFFERS);
    limits[WF_LIMIT_BLOCK_THREADS] = MIN(limits[WF_LIMIT_BLOCK_THREADS], METAL_BLOCK_THREADS);
}

wf_status webgpu_describe(void *wgpu_adapter, void *wgpu_device, struct wf_adapter *adapter) {
    struct all_limits limits;
    WGPUAdapterInfo info = {0};
    TRY(read_limits(wgpu_adapter, wgpu_device, &limits));
    if (wgpuAdapterGetInfo(wgpu_adapter, &info) != WGPUStatus_Success)
        return error_set(WF_ERROR_DEVICE, "WebGPU did not describe the adapter");
    *adapter = (struct wf_adapter){.backend = &webgpu_backend,
                                   .handle = wgpu_adapter,
                                   .kind = kind_of(info.adapterType),
                                   .id = "webgpu"};
    name_adapter(&info, adapter);
    take_limits(&limits, adapter);
    if (info.backendType == WGPUBackendType_Metal) narrow_for_metal(adapter->limits);
    adapter->is_nvidia = info.vendorID == VENDOR_NVIDIA;
    adapter->is_swiftshader = info.vendorID == VENDOR_GOOGLE;
    adapter->limits[WF_LIMIT_SUBGROUP_SIZE] = fixed_subgroup_size(adapter);
    wgpuAdapterInfoFreeMembers(info);
    for (size_t i = 0; i < COUNT_OF(optional_features); i++) {
        WGPUFeatureName feature = (WGPUFeatureName)optional_features[i].feature;
        if (!(wgpu_device ? wgpuDeviceHasFeature(wgpu_device, feature)
                          : wgpuAdapterHasFeature(wgpu_adapter, feature)))
            adapter->limits[optional_features[i].limit] = 0;
    }
    return WF_OK;
}

void webgpu_state_traits(const struct wf_adapter *adapter, struct device_traits *traits) {
    bool is_software = adapter->kind == ADAPTER_SOFTWARE;
    traits->uses_bindings = traits->packs_narrow_stores = true;
    traits->favours_vectors = traits->favours_small_tiles = traits->splits_wide_vectors = true;
    traits->fast_shared_bytes = FAST_SHARED_BYTES;
    traits->compiles_slowly = is_software;
    traits->coalesces_accesses = !is_software;
    if (is_software) traits->useful_block_threads = SOFTWARE_BLOCK_THREADS;
    if (is_lavapipe(adapter)) traits->max_loop_rounds = LAVAPIPE_LOOP_ROUNDS;
}

wf_status webgpu_list(struct wf_adapter *adapters, size_t capacity, size_t *count) {
    static WGPUInstance instance;
    // Any flag replaces the default ones, which may turn on the validation layers.
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary,
                                 .flags = WGPUInstanceFlag_DiscardHalLabels};
    if (!instance)
        instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    WGPUAdapter handles[MAX_LISTED];
    size_t listed = instance ? wgpuInstanceEnumerateAdapters(instance, NULL, NULL) : 0;
    if (listed == 0 || listed > MAX_LISTED)
        return error_set(WF_ERROR_DEVICE,
                         "no Vulkan, Metal or Direct3D 12 adapter was found: install your GPU's "
                         "Vulkan driver and the loader, or without a GPU Mesa's lavapipe (on "
                         "Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)");
    listed = wgpuInstanceEnumerateAdapters(instance, NULL, handles);
    for (*count = 0; *count < MIN(listed, capacity); ++*count) {
        struct wf_adapter adapter;
        TRY(webgpu_describe(handles[*count], NULL, &adapter));
        size_t place = *count;
        for (; place > 0 && adapters[place - 1].kind > adapter.kind; place--)
            adapters[place] = adapters[place - 1];
        adapters[place] = adapter;
    }
    return WF_OK;
}

static void on_lost(const WGPUDevice *device, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *queue, void *unused) {
    (void)device, (void)reason, (void)unused;
    webgpu_note_loss(queue, message);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                      void *state, void *unused) {
    (void)unused;
    struct webgpu_queue *queue = state;
    if (status == WGPURequestDeviceStatus_Success)
        queue->device = device;
    else
        webgpu_note_loss(queue, message);
}

wf_status webgpu_request_device(const struct wf_adapter *adapter, struct webgpu_queue *queue) {
    struct all_limits limits;
    TRY(read_limits(adapter->handle, NULL, &limits));
    WGPUFeatureName features[COUNT_OF(optional_features)];
    WGPUDeviceDescriptor descriptor = {
        .requiredFeatures = features,
        .requiredLimits = &limits.standard,
        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                   .callback = on_lost,
                                   .userdata1 = queue},
        .uncapturedErrorCallbackInfo = {.callback = webgpu_on_error, .userdata1 = queue},
    };
    for (size_t i = 0; i < COUNT_OF(optional_features); i++)
        if (adapter->limits[optional_features[i].limit])
            features[descriptor.requiredFeatureCount++] =
                (WGPUFeatureName)optional_features[i].feature;
    // wgpu-native answers before the call returns.
    wgpuAdapterRequestDevice(
        adapter->handle, &descriptor,
        (WGPURequestDeviceCallbackInfo){
            .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_device, .userdata1 = queue});
    if (queue->device) return WF_OK;
    return error_set(WF_ERROR_DEVICE, "WebGPU could not open %s: %s", adapter->name, queue->loss);
}
