/* From a descriptor to its file's name. */
#pragma once

#include "record/light/common.bpf.h"

#define DEEPEST_PATH 20

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct qstr {
	__u32 len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
};

struct inode {
	unsigned short i_mode;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};
#pragma clang attribute pop

struct scratch {
	struct light_call call;
	char path[520];
	__u32 path_start;
};

static __always_inline struct file *file_of(const struct task_struct *task, __u64 fd)
{
	const struct fdtable *table = task->files->fdt;
	struct file *file = NULL;

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), table->fd + (__u32)fd);
	return file;
}

/*
 * From the process's own root, as it names the file. It is put together from its end, so one that
 * is too long or too deep loses its start.
 */
static __noinline void name_file(struct scratch *scratch, struct file *file,
				 const struct fs_struct *fs)
{
	const struct dentry *root = BPF_CORE_READ(fs, root.dentry);
	const char *root_mount = (const char *)BPF_CORE_READ(fs, root.mnt);
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	__u64 inner = (__u64)__builtin_preserve_field_info(((struct mount *)0)->mnt,
							   BPF_FIELD_BYTE_OFFSET);
	struct mount *mount = (struct mount *)((char *)BPF_CORE_READ(file, f_path.mnt) - inner);
	volatile __u32 *start = &scratch->path_start;

	*start = sizeof(scratch->call.path) - 1;
	scratch->path[sizeof(scratch->call.path) - 1] = '\0';
	for (int depth = 0; depth < DEEPEST_PATH; depth++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		__u32 length = BPF_CORE_READ(dentry, d_name.len);

		if (dentry == root && (char *)mount + inner == root_mount)
			break;
		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			if (mount == BPF_CORE_READ(mount, mnt_parent))
				break;
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = BPF_CORE_READ(mount, mnt_parent);
			continue;
		}
		if (length >= *start)
			break;
		*start -= length + 1;
		bpf_probe_read_kernel(scratch->path + (*start & 255) + 1, length & 255,
				      BPF_CORE_READ(dentry, d_name.name));
		scratch->path[*start & 255] = '/';
		if (dentry == parent) {
			*start += 1;
			break;
		}
		dentry = parent;
	}
	bpf_probe_read_kernel_str(scratch->call.path, sizeof(scratch->call.path),
				  scratch->path + (*start & 255));
}
