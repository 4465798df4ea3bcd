/* A Direct3D 12 program whose frames have the events "light" and "heavy", which clear a small and a large target. */
#define COBJMACROS
#define INITGUID
#include <d3d12.h>
#include <dxgi1_4.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define CHECK(call) (FAILED(call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

enum { WINDOW = 256, FRAMES = 30 };

static ID3D12Device *device;

typedef struct {
    const wchar_t *name;
    ID3D12Resource *texture;
    D3D12_CPU_DESCRIPTOR_HANDLE view;
} Target;

static Target make_target(const wchar_t *name, UINT side) {
    Target target = {.name = name};
    D3D12_HEAP_PROPERTIES heap = {.Type = D3D12_HEAP_TYPE_DEFAULT};
    D3D12_RESOURCE_DESC shape = {
        .Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D, .Width = side, .Height = side, .DepthOrArraySize = 1,
        .MipLevels = 1, .Format = DXGI_FORMAT_R8G8B8A8_UNORM, .SampleDesc.Count = 1,
        .Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET,
    };
    D3D12_DESCRIPTOR_HEAP_DESC one_view = {.Type = D3D12_DESCRIPTOR_HEAP_TYPE_RTV, .NumDescriptors = 1};
    ID3D12DescriptorHeap *views;
    CHECK(ID3D12Device_CreateCommittedResource(device, &heap, 0, &shape, D3D12_RESOURCE_STATE_RENDER_TARGET, NULL,
                                               &IID_ID3D12Resource, (void **)&target.texture));
    ID3D12Resource_SetName(target.texture, name);
    CHECK(ID3D12Device_CreateDescriptorHeap(device, &one_view, &IID_ID3D12DescriptorHeap, (void **)&views));
    views->lpVtbl->GetCPUDescriptorHandleForHeapStart(views, &target.view);
    ID3D12Device_CreateRenderTargetView(device, target.texture, NULL, target.view);
    return target;
}

int main(void) {
    WNDCLASSA kind = {.lpfnWndProc = DefWindowProcA, .lpszClassName = "d3d12"};
    RegisterClassA(&kind);
    HWND window = CreateWindowA("d3d12", "", WS_POPUP | WS_VISIBLE, 0, 0, WINDOW, WINDOW, NULL, NULL, NULL, NULL);
    DXGI_SWAP_CHAIN_DESC1 wish = {
        .Width = WINDOW, .Height = WINDOW, .Format = DXGI_FORMAT_B8G8R8A8_UNORM, .SampleDesc.Count = 1,
        .BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT, .BufferCount = 2, .SwapEffect = DXGI_SWAP_EFFECT_FLIP_DISCARD,
    };
    D3D12_COMMAND_QUEUE_DESC direct = {.Type = D3D12_COMMAND_LIST_TYPE_DIRECT};
    IDXGIFactory4 *factory;
    IDXGISwapChain1 *swapchain;
    ID3D12CommandQueue *queue;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    ID3D12Fence *fence;
    CHECK(CreateDXGIFactory1(&IID_IDXGIFactory4, (void **)&factory));
    CHECK(D3D12CreateDevice(NULL, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, (void **)&device));
    CHECK(ID3D12Device_CreateCommandQueue(device, &direct, &IID_ID3D12CommandQueue, (void **)&queue));
    CHECK(IDXGIFactory4_CreateSwapChainForHwnd(factory, (IUnknown *)queue, window, &wish, NULL, NULL, &swapchain));
    CHECK(ID3D12Device_CreateCommandAllocator(device, direct.Type, &IID_ID3D12CommandAllocator, (void **)&allocator));
    CHECK(ID3D12Device_CreateCommandList(device, 0, direct.Type, allocator, NULL, &IID_ID3D12GraphicsCommandList,
                                         (void **)&list));
    CHECK(ID3D12Device_CreateFence(device, 0, 0, &IID_ID3D12Fence, (void **)&fence));
    const Target targets[] = {make_target(L"light", 64), make_target(L"heavy", 2048)};
    const float grey[4] = {0.5f, 0.5f, 0.5f, 1};
    HANDLE done = CreateEventA(NULL, FALSE, FALSE, NULL);

    for (UINT64 frame = 1; frame <= FRAMES; frame++) {
        for (const Target *target = targets; target < targets + ARRAYSIZE(targets); target++) {
            /* Metadata of 0 says that the data is a wide string. */
            ID3D12GraphicsCommandList_BeginEvent(list, 0, target->name, 2 * ((UINT)wcslen(target->name) + 1));
            ID3D12GraphicsCommandList_ClearRenderTargetView(list, target->view, grey, 0, NULL);
            ID3D12GraphicsCommandList_EndEvent(list);
        }
        CHECK(ID3D12GraphicsCommandList_Close(list));
        ID3D12CommandQueue_ExecuteCommandLists(queue, 1, (ID3D12CommandList **)&list);
        CHECK(ID3D12CommandQueue_Signal(queue, fence, frame));
        CHECK(ID3D12Fence_SetEventOnCompletion(fence, frame, done));
        WaitForSingleObject(done, INFINITE);
        CHECK(IDXGISwapChain1_Present(swapchain, 0, 0));
        CHECK(ID3D12CommandAllocator_Reset(allocator));
        CHECK(ID3D12GraphicsCommandList_Reset(list, allocator, NULL));
    }
    return 0;
}
