/* A Direct3D 11 program whose frames have the label "scene", with "sky" inside it. */
#define COBJMACROS
#define INITGUID
#include <d3d11_1.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) (FAILED(call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

enum { SIDE = 512, FRAMES = 30 };

int main(void) {
    WNDCLASSA kind = {.lpfnWndProc = DefWindowProcA, .lpszClassName = "d3d11"};
    RegisterClassA(&kind);
    DXGI_SWAP_CHAIN_DESC wish = {
        .BufferDesc = {.Width = SIDE, .Height = SIDE, .Format = DXGI_FORMAT_R8G8B8A8_UNORM},
        .SampleDesc.Count = 1,
        .BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT,
        .BufferCount = 2,
        .OutputWindow = CreateWindowA("d3d11", "", WS_POPUP | WS_VISIBLE, 0, 0, SIDE, SIDE, NULL, NULL, NULL, NULL),
        .Windowed = TRUE,
    };
    IDXGISwapChain *swapchain;
    ID3D11Device *device;
    ID3D11DeviceContext *context;
    ID3DUserDefinedAnnotation *labels;
    ID3D11Resource *screen;
    ID3D11Texture2D *sky;
    D3D11_TEXTURE2D_DESC shape;
    CHECK(D3D11CreateDeviceAndSwapChain(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0, D3D11_SDK_VERSION, &wish,
                                        &swapchain, &device, NULL, &context));
    CHECK(ID3D11DeviceContext_QueryInterface(context, &IID_ID3DUserDefinedAnnotation, (void **)&labels));
    CHECK(IDXGISwapChain_GetBuffer(swapchain, 0, &IID_ID3D11Texture2D, (void **)&screen));
    ID3D11Texture2D_GetDesc((ID3D11Texture2D *)screen, &shape);
    CHECK(ID3D11Device_CreateTexture2D(device, &shape, NULL, &sky));

    for (int frame = 0; frame < FRAMES; frame++) {
        ID3DUserDefinedAnnotation_BeginEvent(labels, L"scene");
        ID3DUserDefinedAnnotation_BeginEvent(labels, L"sky");
        /* DXVK would put a clear off until after its label. */
        ID3D11DeviceContext_CopyResource(context, screen, (ID3D11Resource *)sky);
        ID3DUserDefinedAnnotation_EndEvent(labels);
        ID3DUserDefinedAnnotation_EndEvent(labels);
        CHECK(IDXGISwapChain_Present(swapchain, 0, 0));
    }
    /* Wine 8 can crash if it has to end DXVK's threads inside a Vulkan call. */
    void *objects[] = {sky, screen, labels, swapchain, context, device};
    for (size_t index = 0; index < ARRAYSIZE(objects); index++) IUnknown_Release((IUnknown *)objects[index]);
    return 0;
}
