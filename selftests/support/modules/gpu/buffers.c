// SPDX-License-Identifier: GPL-2.0
/*
 * A GPU's buffers, and the table of operations on them.
 *
 * NFS gets shadow pages that are poisoned and physically adjacent. The memory that they stand for
 * lies elsewhere, in shuffled blocks. So a copy by the CPU, or an entry that runs on past a block,
 * gives wrong bytes. A buffer lives while its I/O runs or any of its pages is mapped.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/wait_bit.h>
#include <linux/xarray.h>

#include "gpu.h"

#define BLOCK_BYTES	max_t(size_t, SZ_64K, PAGE_SIZE)
#define BLOCK_ORDER	get_order(BLOCK_BYTES)
#define BLOCK_PAGES	(BLOCK_BYTES >> PAGE_SHIFT)
/* A shadow page's index has the buffer's number above this many bits. */
#define NUMBER_SHIFT	16
#define FIRST_INDEX	BIT_ULL(56 - PAGE_SHIFT)
#define NOT_OURS	(-2)

static int distances[GPUS * RAILS];
module_param_array(distances, int, NULL, 0644);
MODULE_PARM_DESC(distances, "From each GPU to each of 4 rails; one of -1 cannot be mapped");

static u8 poison = 0x6b;
module_param(poison, byte, 0444);
MODULE_PARM_DESC(poison, "What the shadow pages are filled with, where nvidia-fs has zeros");

struct buffer {
	u32 number;
	unsigned int gpu;
	size_t blocks;
	struct page **shadows;
	struct page **memory;		/* This has a block more than @shadows. */
	unsigned long *was_mapped;
	unsigned int mappings;
	enum { IO_RUNS, IO_KILLED, IO_OVER } io;
};

/* This mutex guards all that follows it. The debug kernel reports a caller that must not sleep. */
static DEFINE_MUTEX(lock);
static DEFINE_XARRAY_ALLOC(buffers);
static u32 next_number;
static unsigned int buffer_count, mappings;
static u64 mapped_bytes[GPUS][RAILS];

/* The memory starts a page into its first block, so that its blocks do not end with the shadows'. */
static void *memory_at(const struct buffer *buffer, size_t offset)
{
	offset += PAGE_SIZE;
	return page_address(buffer->memory[offset / BLOCK_BYTES]) + offset % BLOCK_BYTES;
}

static void free_buffer(struct buffer *buffer)
{
	for (size_t i = 0; buffer->shadows && i < buffer->blocks * BLOCK_PAGES; i++) {
		if (!buffer->shadows[i])
			break;
		if (memchr_inv(page_address(buffer->shadows[i]), poison, PAGE_SIZE))
			gpu_fault("a shadow page was written to");
		put_page(buffer->shadows[i]);
	}
	for (size_t i = 0; buffer->memory && i <= buffer->blocks; i++)
		if (buffer->memory[i])
			put_page(buffer->memory[i]);
	kvfree(buffer->shadows);
	kfree(buffer->memory);
	bitmap_free(buffer->was_mapped);
	kfree(buffer);
}

static int add_shadows(struct buffer *buffer, size_t first)
{
	struct page *run = alloc_pages(GFP_KERNEL, BLOCK_ORDER);

	if (!run)
		return -ENOMEM;
	memset(page_address(run), poison, BLOCK_BYTES);
	split_page(run, BLOCK_ORDER);
	for (size_t i = 0; i < BLOCK_PAGES; i++) {
		buffer->shadows[first + i] = run + i;
		page_folio(run + i)->index = FIRST_INDEX + first + i +
					     ((u64)buffer->number << NUMBER_SHIFT);
	}
	return 0;
}

static int fill_buffer(struct buffer *buffer)
{
	buffer->shadows = kvcalloc(buffer->blocks * BLOCK_PAGES, sizeof(struct page *), GFP_KERNEL);
	buffer->memory = kcalloc(buffer->blocks + 1, sizeof(struct page *), GFP_KERNEL);
	buffer->was_mapped = bitmap_zalloc(buffer->blocks * BLOCK_PAGES, GFP_KERNEL);
	if (!buffer->shadows || !buffer->memory || !buffer->was_mapped)
		return -ENOMEM;
	for (size_t i = 0; i <= buffer->blocks; i++) {
		buffer->memory[i] = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_ZERO, BLOCK_ORDER);
		if (!buffer->memory[i] || (i && add_shadows(buffer, (i - 1) * BLOCK_PAGES)))
			return -ENOMEM;
		swap(buffer->memory[i], buffer->memory[i * 7 / 11]);
	}
	return 0;
}

static struct buffer *create_buffer(const struct transfer *transfer)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	int error;

	if (!buffer)
		return NULL;
	buffer->gpu = transfer->gpu;
	buffer->blocks = DIV_ROUND_UP(transfer->skew + transfer->length, BLOCK_BYTES);
	mutex_lock(&lock);
	buffer->number = next_number++;
	mutex_unlock(&lock);
	error = fill_buffer(buffer);
	mutex_lock(&lock);
	error = error ?: xa_insert(&buffers, buffer->number, buffer, GFP_KERNEL);
	buffer_count += !error;
	mutex_unlock(&lock);
	if (!error)
		return buffer;
	free_buffer(buffer);
	return NULL;
}

/* Returns whether that was the last buffer. */
static bool free_if_unused(struct buffer *buffer)
{
	lockdep_assert_held(&lock);
	if (buffer->io == IO_RUNS || buffer->mappings)
		return false;
	xa_erase(&buffers, buffer->number);
	free_buffer(buffer);
	return !--buffer_count;
}

static size_t place_of(struct page *page)
{
	return page_folio(page)->index & (BIT(NUMBER_SHIFT) - 1);
}

static struct buffer *buffer_of(struct page *page)
{
	u64 number = (page_folio(page)->index - FIRST_INDEX) >> NUMBER_SHIFT;
	struct buffer *buffer = number <= U32_MAX ? xa_load(&buffers, number) : NULL;

	lockdep_assert_held(&lock);
	return buffer && place_of(page) < buffer->blocks * BLOCK_PAGES &&
	       buffer->shadows[place_of(page)] == page ? buffer : NULL;
}

static int rail_of(struct device *device)
{
	if (device && dev_is_pci(device))
		return PCI_FUNC(to_pci_dev(device)->devfn) % RAILS;
	gpu_fault("a device that is not on PCI was passed");
	return -1;
}

/* Returns 1 if the entry has been mapped, or else what the whole list has to. */
static int map_entry(struct scatterlist *entry, int rail)
{
	struct buffer *buffer = buffer_of(sg_page(entry));
	size_t start = place_of(sg_page(entry)) * PAGE_SIZE + entry->offset;

	if (!buffer)
		return NOT_OURS;
	if (distances[buffer->gpu * RAILS + rail] < 0)
		return -1;
	if ((start + PAGE_SIZE) % BLOCK_BYTES + entry->length > BLOCK_BYTES) {
		gpu_fault("an entry crosses into another of the GPU's pages");
		return -1;
	}
	sg_dma_address(entry) = (uintptr_t)memory_at(buffer, start);
	sg_dma_len(entry) = entry->length;
	bitmap_set(buffer->was_mapped, start >> PAGE_SHIFT,
		   PFN_UP(offset_in_page(start) + entry->length));
	mapped_bytes[buffer->gpu][rail] += entry->length;
	buffer->mappings++;
	mappings++;
	return 1;
}

/* Like nvidia-fs, this keeps the references of the earlier entries if it fails. */
static int map(struct device *device, struct scatterlist *entries, int count,
	       enum dma_data_direction direction, unsigned long attributes)
{
	int rail = rail_of(device), result = -1, mapped = 0;

	mutex_lock(&lock);
	while (rail >= 0 && mapped < count && (result = map_entry(entries + mapped, rail)) == 1)
		mapped++;
	mutex_unlock(&lock);
	if (mapped && result == NOT_OURS) {
		gpu_fault("a list has both a GPU's pages and the host's");
		return -1;
	}
	return result == 1 ? count : result;
}

static int unmap(struct device *device, struct scatterlist *entries, int count,
		 enum dma_data_direction direction)
{
	bool last = false;

	mutex_lock(&lock);
	for (int i = 0; i < count; i++) {
		struct buffer *buffer = buffer_of(sg_page(entries + i));

		if (!buffer || !buffer->mappings) {
			gpu_fault("an entry is given back that is not mapped");
			continue;
		}
		if (buffer->io == IO_OVER)
			gpu_fault("an entry is given back after its I/O has ended");
		buffer->mappings--;
		mappings--;
		last = free_if_unused(buffer);
	}
	if (last)
		gpu_note_last_unmap();
	mutex_unlock(&lock);
	wake_up_var(&buffer_count);
	return count;
}

static unsigned int gpu_index(struct page *page)
{
	struct buffer *buffer;
	unsigned int gpu;

	mutex_lock(&lock);
	buffer = buffer_of(page);
	gpu = buffer ? buffer->gpu : UINT_MAX;
	mutex_unlock(&lock);
	return gpu;
}

static bool is_gpu_page(struct page *page)
{
	return gpu_index(page) != UINT_MAX;
}

/* A rail that cannot be mapped claims to be the nearest, as a distance is no promise. */
static unsigned int device_priority(struct device *device, unsigned int gpu)
{
	int rail = rail_of(device);

	if (rail < 0 || gpu >= GPUS)
		return UINT_MAX;
	return max(distances[gpu * RAILS + rail], 0) << 16;
}

struct gpu_table gpu_ops = {
	.features = BIT(1) | BIT(2) | BIT(3),
	.map = map,
	.unmap = unmap,
	.is_gpu_page = is_gpu_page,
	.gpu_index = gpu_index,
	.device_priority = device_priority,
};

/* Copies @length bytes between the GPU's memory and the local file. */
static int copy(const struct transfer *transfer, struct buffer *buffer, size_t length)
{
	loff_t position = 0;

	for (size_t at = transfer->skew, part; length; at += part, length -= part) {
		void *memory = memory_at(buffer, at);

		part = min(length, BLOCK_BYTES - (at + PAGE_SIZE) % BLOCK_BYTES);
		if (part != (transfer->writes ?
			     kernel_read(transfer->local, memory, part, &position) :
			     kernel_write(transfer->local, memory, part, &position)))
			return -ENODATA;
	}
	return 0;
}

static int check_result(const struct transfer *transfer, struct buffer *buffer, ssize_t done)
{
	size_t pages = done > 0 ? PFN_UP(transfer->skew + done) : 0;

	if (done < 0)
		return done;
	if (find_first_zero_bit(buffer->was_mapped, pages) < pages)
		gpu_fault("a page was transferred without being mapped");
	if (transfer->writes)
		return done == transfer->length ? 0 : -ENOSPC;
	return copy(transfer, buffer, done);
}

int gpu_transfer(const struct transfer *transfer)
{
	struct buffer *buffer = create_buffer(transfer);
	int error;

	if (!buffer)
		return -ENOMEM;
	error = transfer->writes ? copy(transfer, buffer, transfer->length) : 0;
	if (!error)
		error = check_result(transfer, buffer,
				     gpu_direct_io(transfer, buffer->shadows,
						   buffer->blocks * BLOCK_PAGES));
	mutex_lock(&lock);
	buffer->io = fatal_signal_pending(current) ? IO_KILLED : IO_OVER;
	if (buffer->io == IO_OVER && buffer->mappings)
		gpu_fault("an I/O has ended with pages still mapped");
	free_if_unused(buffer);
	mutex_unlock(&lock);
	return error;
}

void gpu_show_buffers(struct seq_file *file)
{
	mutex_lock(&lock);
	seq_printf(file, "buffers %u\nmappings %u\n", buffer_count, mappings);
	for (int gpu = 0; gpu < GPUS; gpu++)
		for (int rail = 0; rail < RAILS; rail++)
			seq_printf(file, "gpu%d_rail%d %llu\n", gpu, rail, mapped_bytes[gpu][rail]);
	mutex_unlock(&lock);
}

/* Like nvidia-fs, the module stays until the RPCs of killed processes have unmapped their pages. */
void gpu_wait_for_buffers(void)
{
	wait_var_event(&buffer_count, !READ_ONCE(buffer_count));
	mutex_lock(&lock);
	xa_destroy(&buffers);
	mutex_unlock(&lock);
}
