// SPDX-License-Identifier: GPL-2.0
/*
 * Shares swiotlb's bounce pool among connections.
 *
 * In a confidential VM, all DMA goes through one small pool, which the disks need too. Once Send
 * and Receive buffers take a quarter of it, or scatterlists half, a connection gets only what it
 * must have. If there is no room even for that, connections take turns. On a device that needs no
 * such pool, nothing here counts or refuses anything.
 */
#include "io.h"

/*
 * A connection may always map this many scatterlists, which is what one RPC needs. So a connection
 * whose peer stalls cannot shut the others out.
 */
#define ASSURED_SGLS	2
/* A connection that has not asked for its turn for this long loses its place in the line. */
#define TURN_TIMEOUT	HZ

static atomic_long_t buffer_bytes, sgl_bytes;

/*
 * This lock guards the line of connections that wait for the pool, and each one's place in it. Only
 * process context takes it.
 */
static DEFINE_SPINLOCK(line_lock);
static LIST_HEAD(line);

void nfsrdma_swiotlb_count_buffer(struct nfsrdma_io *io, long bytes)
{
	if (io->dma.bounce_pool)
		atomic_long_add(bytes, &buffer_bytes);
}

bool nfsrdma_swiotlb_buffers_scarce(const struct nfsrdma_io *io)
{
	return io->dma.bounce_pool && atomic_long_read(&buffer_bytes) > io->dma.bounce_pool / 4;
}

void nfsrdma_swiotlb_count_sgl(struct nfsrdma_io *io, long bytes)
{
	if (!io->dma.bounce_pool)
		return;
	atomic_long_add(bytes, &sgl_bytes);
	atomic_add(bytes > 0 ? 1 : -1, &io->swiotlb.sgls);
}

static struct nfsrdma_io *first_in_line(void)
{
	struct nfsrdma_io *io, *next;

	lockdep_assert_held(&line_lock);
	list_for_each_entry_safe(io, next, &line, swiotlb.place) {
		if (jiffies - io->swiotlb.asked < TURN_TIMEOUT)
			return io;
		list_del_init(&io->swiotlb.place);
	}
	return NULL;
}

/* Whether the connection may try to map a scatterlist of this many @bytes now. */
bool nfsrdma_swiotlb_admits(struct nfsrdma_io *io, u32 bytes)
{
	struct nfsrdma_io *first = NULL;

	if (!io->dma.bounce_pool)
		return true;
	if (!list_empty(&line)) {
		spin_lock(&line_lock);
		first = first_in_line();
		spin_unlock(&line_lock);
	}
	if (first)
		return first == io;
	return atomic_read(&io->swiotlb.sgls) < ASSURED_SGLS ||
	       atomic_long_read(&sgl_bytes) + bytes <= io->dma.bounce_pool / 2;
}

/*
 * If a mapping was refused, this gives the connection a place in the line, or keeps its place.
 * Returns true if room is sure to come, because the connection waits only for its turn, or for
 * transfers that have deadlines of their own.
 */
bool nfsrdma_swiotlb_wait(struct nfsrdma_io *io)
{
	struct nfsrdma_io *first;

	if (!io->dma.bounce_pool)
		return false;
	spin_lock(&line_lock);
	io->swiotlb.asked = jiffies;
	if (READ_ONCE(io->swiotlb.refused) && list_empty(&io->swiotlb.place) &&
	    atomic_read(&io->swiotlb.sgls) < ASSURED_SGLS)
		list_add_tail(&io->swiotlb.place, &line);
	first = first_in_line();
	spin_unlock(&line_lock);
	return (first && first != io) || atomic_long_read(&sgl_bytes);
}

/*
 * Gives up the connection's place in the line, if it has one, and wakes the connection that is
 * first now.
 */
void nfsrdma_swiotlb_leave(struct nfsrdma_io *io)
{
	struct nfsrdma_io *first;

	spin_lock(&line_lock);
	list_del_init(&io->swiotlb.place);
	first = first_in_line();
	if (first)
		mod_delayed_work(nfsrdma_workqueue, &first->shortage.work, 0);
	spin_unlock(&line_lock);
}
