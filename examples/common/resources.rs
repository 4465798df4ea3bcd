//! Buffers and images. Each remembers its last use, from which its next barrier follows.

use std::cell::Cell;

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

use super::{Result, Scope};

/// One side of a barrier. Buffers ignore the layout.
#[derive(Clone, Copy, Default)]
pub struct Use(pub Stage, pub Access, pub Layout);

impl Use {
    const READ_WRITE: Access =
        Access::from_raw(Access::MEMORY_READ.as_raw() | Access::MEMORY_WRITE.as_raw());
    const DEPTH_TESTS: Stage =
        Stage::from_raw(Stage::EARLY_FRAGMENT_TESTS.as_raw() | Stage::LATE_FRAGMENT_TESTS.as_raw());

    pub const TRANSFER: Self = Self(Stage::TRANSFER, Self::READ_WRITE, Layout::GENERAL);
    pub const HOST_READ: Self = Self(Stage::HOST, Access::HOST_READ, Layout::GENERAL);
    pub const COMPUTE_WRITE: Self = Self(Stage::COMPUTE_SHADER, Self::READ_WRITE, Layout::GENERAL);
    pub const COMPUTE_READ: Self = Self::read_in(Stage::COMPUTE_SHADER);
    pub const VERTEX_READ: Self = Self::read_in(Stage::VERTEX_SHADER);
    pub const FRAGMENT_READ: Self = Self::read_in(Stage::FRAGMENT_SHADER);
    pub const COLOR_TARGET: Self =
        Self(Stage::COLOR_ATTACHMENT_OUTPUT, Self::READ_WRITE, Layout::COLOR_ATTACHMENT_OPTIMAL);
    pub const DEPTH_TARGET: Self =
        Self(Self::DEPTH_TESTS, Self::READ_WRITE, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL);
    pub const ACQUIRED: Self =
        Self(Stage::COLOR_ATTACHMENT_OUTPUT, Access::NONE, Layout::UNDEFINED);
    pub const PRESENT: Self = Self(Stage::ALL_COMMANDS, Access::NONE, Layout::PRESENT_SRC_KHR);

    const fn read_in(stage: Stage) -> Self {
        Self(stage, Access::SHADER_READ, Layout::SHADER_READ_ONLY_OPTIMAL)
    }
}

pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    pub last_use: Cell<Use>,
}

pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub range: vk::ImageSubresourceRange,
    pub extent: vk::Extent2D,
    pub last_use: Cell<Use>,
}

pub const DEPTH_FORMAT: vk::Format = vk::Format::D16_UNORM;

impl Scope {
    /// A storage buffer.
    pub fn buffer(
        &mut self,
        name: &str,
        size: u64,
        properties: vk::MemoryPropertyFlags,
    ) -> Result<Buffer> {
        let gpu = self.gpu.clone();
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: the memory is allocated to this buffer's requirements.
        unsafe {
            let handle =
                self.own(gpu.device.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let memory =
                self.allocate(gpu.device.get_buffer_memory_requirements(handle), properties)?;
            gpu.device.bind_buffer_memory(handle, memory, 0)?;
            gpu.name(handle, name)?;
            Ok(Buffer { handle, memory, last_use: Cell::default() })
        }
    }

    pub fn image(
        &mut self,
        name: &str,
        extent: vk::Extent2D,
        format: vk::Format,
        usage: vk::ImageUsageFlags,
    ) -> Result<Image> {
        let gpu = self.gpu.clone();
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        // SAFETY: the memory is allocated to this image's requirements.
        unsafe {
            let handle =
                self.own(gpu.device.create_image(&info, None)?, ash::Device::destroy_image);
            let needs = gpu.device.get_image_memory_requirements(handle);
            let memory = self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            gpu.device.bind_image_memory(handle, memory, 0)?;
            self.wrap_image(name, handle, extent, format)
        }
    }

    /// Names an image that already has its memory, such as a swapchain's, and gives it a view.
    pub fn wrap_image(
        &mut self,
        name: &str,
        handle: vk::Image,
        extent: vk::Extent2D,
        format: vk::Format,
    ) -> Result<Image> {
        let aspect = match format {
            DEPTH_FORMAT => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        };
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(1);
        let info = vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(range);
        // SAFETY: the image has this format, one level and one layer.
        let view = unsafe { self.gpu.device.create_image_view(&info, None) }?;
        self.own(view, ash::Device::destroy_image_view);
        self.gpu.name(handle, name)?;
        Ok(Image { handle, view, range, extent, last_use: Cell::default() })
    }

    /// A bilinear sampler; with `compare`, one for shadow maps.
    pub fn sampler(&mut self, compare: bool) -> Result<vk::Sampler> {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_EDGE)
            .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_EDGE)
            .compare_enable(compare)
            .compare_op(vk::CompareOp::LESS_OR_EQUAL);
        // SAFETY: the create info needs no optional feature.
        let sampler = unsafe { self.gpu.device.create_sampler(&info, None) }?;
        Ok(self.own(sampler, ash::Device::destroy_sampler))
    }

    fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let gpu = self.gpu.clone();
        // SAFETY: the memory type is one that the device lists.
        unsafe {
            let all = gpu.instance.get_physical_device_memory_properties(gpu.physical);
            let index = (0..all.memory_type_count)
                .filter(|index| needs.memory_type_bits & (1 << index) != 0)
                .find(|&index| all.memory_types[index as usize].property_flags.contains(properties))
                .ok_or("no suitable memory type")?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            Ok(self.own(gpu.device.allocate_memory(&info, None)?, ash::Device::free_memory))
        }
    }
}
