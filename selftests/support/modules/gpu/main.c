// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for nvidia-fs and its GPUs. The file gpu_standin/control in debugfs takes these lines:
 *
 *	register, unregister
 *	read|write GPU DESCRIPTOR POSITION LENGTH SKEW LOCAL_FILE
 *
 * As with nvidia-fs, the caller has opened the NFS file for direct I/O, and names its descriptor.
 * A read goes into a GPU's memory, and appends what has arrived there to LOCAL_FILE. A write takes
 * its bytes from there. The GPU "peer" has PCI peer-to-peer pages, and "mixed" has one page of the
 * host's before those. Reading the control file shows the counters, of which "faults" has to stay
 * zero.
 *
 * Its DMA addresses are kernel addresses, for the devices that rxe_swiotlb has put on PCI.
 */
#include <linux/bvec.h>
#include <linux/debugfs.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/uio.h>

#include "gpu.h"

#define REGISTER	"rpcrdma_register_nvfs_dma_ops"
#define UNREGISTER	"rpcrdma_unregister_nvfs_dma_ops"

static char *on_last_unmap = "stay";
module_param(on_last_unmap, charp, 0644);
MODULE_PARM_DESC(on_last_unmap,
		 "If an unmap frees the last buffer: stay, unregister, or leave without a word");
module_param_named(features, gpu_ops.features, ullong, 0644);
MODULE_PARM_DESC(features, "The feature word of the table");

static atomic_t faults;
static struct dentry *directory;
static DEFINE_MUTEX(registration_lock);
static void (*unregister)(void);

void gpu_fault(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	atomic_inc(&faults);
	pr_err_ratelimited("gpu_standin: %pV\n", &(struct va_format){ format, &arguments });
	va_end(arguments);
}

/* Like nvidia-fs, this holds two references to the transport's module, and makes no link to it. */
static int join(void)
{
	int (*enter)(struct gpu_table *table);
	int error;

	if (unregister)
		return 0;
	enter = __symbol_get(REGISTER);
	if (!enter)
		return -ENOENT;
	error = enter(&gpu_ops);
	if (error)
		__symbol_put(REGISTER);
	else
		unregister = __symbol_get(UNREGISTER);
	return error;
}

static int leave(bool tells)
{
	if (!unregister)
		return 0;
	if (tells)
		unregister();
	unregister = NULL;
	__symbol_put(UNREGISTER);
	__symbol_put(REGISTER);
	return 0;
}

static int set_registered(bool registered, bool tells)
{
	int error;

	mutex_lock(&registration_lock);
	error = registered ? join() : leave(tells);
	mutex_unlock(&registration_lock);
	return error;
}

/* This runs inside the transport's call to the unmap operation. */
void gpu_note_last_unmap(void)
{
	if (!sysfs_streq(on_last_unmap, "stay"))
		set_registered(false, sysfs_streq(on_last_unmap, "unregister"));
}

ssize_t gpu_direct_io(const struct transfer *transfer, struct page **pages, size_t count)
{
	struct bio_vec *vectors = kvcalloc(count, sizeof(*vectors), GFP_KERNEL);
	loff_t position = transfer->position;
	struct iov_iter iterator;
	ssize_t done;

	if (!vectors)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		vectors[i] = (struct bio_vec){ .bv_page = pages[i], .bv_len = PAGE_SIZE };
	iov_iter_bvec(&iterator, transfer->writes ? WRITE : READ, vectors, count,
		      transfer->skew + transfer->length);
	iov_iter_advance(&iterator, transfer->skew);
	done = transfer->writes ? vfs_iter_write(transfer->remote, &iterator, &position, 0) :
				  vfs_iter_read(transfer->remote, &iterator, &position, 0);
	kvfree(vectors);
	return done;
}

static int run_transfer(char **words)
{
	struct transfer transfer = { .writes = !strcmp(words[0], "write") };
	bool mixed = !strcmp(words[1], "mixed"), peer = mixed || !strcmp(words[1], "peer");
	unsigned long length, skew;
	unsigned int descriptor;
	int error;

	if ((!peer && (kstrtouint(words[1], 0, &transfer.gpu) || transfer.gpu >= GPUS)) ||
	    kstrtouint(words[2], 0, &descriptor) || kstrtoll(words[3], 0, &transfer.position) ||
	    kstrtoul(words[4], 0, &length) || kstrtoul(words[5], 0, &skew) ||
	    !length || length > SZ_64M || skew >= PAGE_SIZE)
		return -EINVAL;
	transfer.length = length;
	transfer.skew = skew;

	transfer.remote = fget(descriptor);
	if (!transfer.remote)
		return -EBADF;
	transfer.local = filp_open(words[6], transfer.writes ? O_RDONLY :
				   O_WRONLY | O_CREAT | O_APPEND, 0600);
	error = PTR_ERR_OR_ZERO(transfer.local);
	if (!error) {
		error = peer ? gpu_transfer_peer_pages(&transfer, mixed) : gpu_transfer(&transfer);
		filp_close(transfer.local, NULL);
	}
	fput(transfer.remote);
	return error;
}

static int run_line(char *line)
{
	char *words[7];
	size_t count = 0;

	while (line && count < ARRAY_SIZE(words))
		words[count++] = strsep(&line, " ");
	if (!strcmp(words[0], "register") || !strcmp(words[0], "unregister"))
		return set_registered(*words[0] == 'r', true);
	return count == ARRAY_SIZE(words) ? run_transfer(words) : -EINVAL;
}

static ssize_t control_write(struct file *file, const char __user *text, size_t length, loff_t *at)
{
	char *line = memdup_user_nul(text, min_t(size_t, length, PATH_MAX));
	int error;

	if (IS_ERR(line))
		return PTR_ERR(line);
	error = run_line(strim(line));
	kfree(line);
	return error ?: length;
}

static int control_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "faults %d\n", atomic_read(&faults));
	gpu_show_buffers(file);
	return 0;
}

static int control_open(struct inode *inode, struct file *file)
{
	return single_open(file, control_show, NULL);
}

static const struct file_operations control_fops = {
	.owner		= THIS_MODULE,
	.open		= control_open,
	.read		= seq_read,
	.write		= control_write,
	.release	= single_release,
};

static int __init standin_init(void)
{
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("control", 0600, directory, NULL, &control_fops);
	return 0;
}

static void __exit standin_exit(void)
{
	debugfs_remove_recursive(directory);
	gpu_wait_for_buffers();
	set_registered(false, true);
	gpu_peer_pages_exit();
}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("nfsrdma tests: a provider of GPU memory that needs no GPU");
MODULE_LICENSE("GPL");
