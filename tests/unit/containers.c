/* The engines' files and the cgroups are laid out in a folder, as their sources have them. */
#include "record/system/containers.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/folders.h"
#include "record/system/container_names.h"
#include "record/system/kernel_ids.h"
#include "tests/support/unit.h"

#define ID_START "3f2a9c01b7de"
#define ID ID_START ID_START ID_START ID_START ID_START "abcd"
#define OTHER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define LABELS(name)                                                                               \
	"{\"io.kubernetes.container.name\":\"" name "\",\"io.kubernetes.pod.name\":\"web-0\","     \
	"\"io.kubernetes.pod.namespace\":\"shop\"}"
#define BUNDLE "/containerd/io.containerd.runtime.v2.task/"
#define ROOTLESS "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope"

static char *new_root(void)
{
	char *root = xasprintf("%s/lrec-containers-XXXXXX", temporary_root());

	assert_non_null(mkdtemp(root));
	return root;
}

static void free_root(char *root)
{
	remove_tree(root);
	free(root);
}

/* Without TEXT, it is a FIFO. */
static void put(const char *root, const char *name, const char *text)
{
	char *path = xasprintf("%s%s", root, name);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}

	FILE *file = text ? fopen(path, "we") : NULL;

	assert_true(text ? file && fputs(text, file) >= 0 && !fclose(file)
			 : !mkfifo(path, S_IRWXU));
	free(path);
}

static const struct layout {
	const char *path, *text, *name, *pod, *cgroup;
} layouts[] = {
	{ "/var/log/containers/web-0_shop_side-car-" ID ".log", "", "side-car", "shop/web-0", "" },
	{ "/var/log/containers/a.b_shop_c-" ID_START ".log", "", "c", "shop/a.b", "" },
	{ "/var/log/containers/web-0_shop_c-3f2a.log", "", "", "", "" },
	{ "/var/log/containers/web-0_shop_c-" OTHER ".log", "", "", "", "" },
	{ "/var/log/containers/c-" ID ".log", "", "", "", "" },
	{ "/run" BUNDLE "k8s.io/" ID "/config.json",
	  "{\"process\":{\"rlimits\":[{\"hard\":18446744073709551615}]},\"annotations\":{"
	  "\"io.kubernetes.cri.container-name\":\"nginx\",\"io.kubernetes.cri.sandbox-name\":\"web-"
	  "0\","
	  "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}",
	  "nginx", "shop/web-0", "" },
	{ "/run/k3s" BUNDLE "k8s.io/" ID "/config.json",
	  "{\"annotations\":{\"io.kubernetes.cri.sandbox-name\":\"web-0\","
	  "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}",
	  "", "shop/web-0", "" },
	{ "/run" BUNDLE "default/" ID "/config.json", "{\"annotations\":{\"nerdctl/name\":\"db\"}}",
	  "db", "", "" },
	{ "/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	  "{\"annotations\":" LABELS("nginx") "}", "nginx", "shop/web-0", "" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json",
	  "{\"Config\":{\"Labels\":{\"Name\":\"/label\"}},\"Name\":\"/db\",\"MountPoints\":{\"/"
	  "d\":{\"Name\":\"v\"}}}",
	  "db", "", "" },
	{ "/mnt/docker/containers/" ID "/config.v2.json",
	  "{\"Config\":{\"Labels\":" LABELS("POD") "},\"Name\":\"/k8s_POD_web-0_shop_1_0\"}", "",
	  "shop/web-0", "" },
	{ "/var/lib/containers/storage/overlay-containers/containers.json",
	  "[{\"id\":\"" OTHER "\",\"names\":[\"other\"]},{\"id\":\"" ID "\",\"names\":[\"db\"]}]",
	  "db", "", "" },
	{ "/var/lib/containers/storage/overlay-containers/containers.json",
	  "[{\"id\":\"" ID "\",\"names\":[\"k8s_c_web-0_shop_1_0\"]}]", "", "",
	  "/crio-" ID ".scope" },
	{ "/home/a/.local/share/containers/storage/vfs-containers/volatile-containers.json",
	  "[{\"id\":\"" ID "\",\"names\":[\"db\"]}]", "db", "", ROOTLESS },
	{ "/home/a/.local/share/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/db\"}",
	  "db", "", ROOTLESS },
	{ "/home/a/.local/share/docker/containers/" ID "/config.v2.json", NULL, "", "", ROOTLESS },
	{ "/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/d", "", "", "" },
	{ "/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":7,\"Config\":[]}", "", "",
	  "" },
	{ "/var/lib/containers/storage/overlay-containers/containers.json",
	  "[7,{\"id\":\"" ID "\"}]", "", "", "" },
};

static void each_engines_files_give_the_name_or_nothing(void **state)
{
	(void)state;
	for (const struct layout *at = layouts; at < layouts + ARRAY_SIZE(layouts); at++) {
		struct container container = { .id = ID };
		char *root = new_root();

		put(root, at->path, at->text);
		put(root, "/etc/passwd",
		    "root:x:0:0::/root:\nshort:x:1000\na:x:1000:1000::/home/a:/bin/sh\n");
		if (strstr(at->path, "/mnt/"))
			put(root, "/etc/docker/daemon.json", "{ \"data-root\": \"/mnt/docker\" }");
		assert_int_equal(container_look_up(root, at->cgroup, &container),
				 *at->name || *at->pod);
		assert_string_equal(container.name, at->name);
		assert_string_equal(container.pod, at->pod);
		free_root(root);
	}
}

static void a_container_has_the_processes_of_its_cgroups_and_may_be_named_late(void **state)
{
	char *root = new_root(), *mount = xasprintf("%s/cgroup", root);
	struct containers *containers =
		containers_new(&(struct cgroup_hierarchy){ .mount = mount }, root);

	(void)state;
	put(mount, "/cgroup.procs", "1\n2\n");
	put(mount, "/a.slice/libpod-" ID ".scope/cgroup.procs", "0\n10\n");
	put(mount, "/a.slice/libpod-" ID ".scope/within/cgroup.procs", "11\n");
	put(mount, "/a.slice/libpod-conmon-" ID ".scope/cgroup.procs", "9\n");
	put(mount, "/docker/" OTHER "/cgroup.procs", "");
	for (int round = 0; round < 2; round++) {
		running_list running = containers_list(containers);

		assert_int_equal(running.count, 1);
		assert_int_equal(running.at->pids.count, 2);
		assert_memory_equal(running.at->pids.at, ((int32_t[]){ 10, 11 }),
				    2 * sizeof(int32_t));
		assert_string_equal(running.at->container.id, ID);
		assert_string_equal(running.at->container.name, round ? "c" : "");
		running_list_free(&running);
		put(root, "/var/log/containers/web_shop_c-" ID ".log", "");
		/* The pause before the next try is half of the time since the first. */
		usleep(round ? 0 : 100000);
	}
	containers_free(containers);
	free(mount);
	free_root(root);
}

static void a_path_in_a_cgroup_namespace_becomes_the_hosts(void **state)
{
	static const char *const cases[][3] = {
		{ "/a/b", "/", "/a/b" },        { "/a/b", "/c", "/a/b/c" },
		{ "/a/b", "/../c", "/a/c" },    { "/a/b", "/../..", "/" },
		{ "/a/b", "/..c", "/a/b/..c" }, { "", "/", "/" },
		{ "/a", "/../../../c", "/c" },
	};
	struct bytes path = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(cgroup_resolve(cases[i][0], cases[i][1], &path), cases[i][2]);
	bytes_free(&path);
}

static void notes_get_the_kernels_ids_and_a_reused_id_its_new_meaning(void **state)
{
	struct kernel_ids *ids = kernel_ids_new();
	struct bytes notes = { 0 }, out = { 0 };

	(void)state;
	kernel_ids_add(ids, (struct id_pair){ 8, 900 });
	kernel_ids_add(ids, (struct id_pair){ 7, 700 });
	kernel_ids_add(ids, (struct id_pair){ 9, 900 });
	bytes_puts(&notes, "scan\t7\ntask\t9\t7\t7\t0\tS\ntask\t8\t7\tgone\t0\tS\n"
			   "process\t7\t3\t/a\\tb\t1\t\t7\ntarget_end\t9\t7\t9\n");
	notes_to_kernel_ids(ids, &notes, &out);
	assert_string_equal(bytes_text(&out),
			    "scan\t7\ntask\t900\t700\t7\t0\tS\nprocess\t700\t0\t/a\\tb\t1\t\t7\n"
			    "local_pid\t700\t7\ntarget_end\t9\t700\t9\n");
	bytes_free(&notes);
	bytes_free(&out);
	kernel_ids_free(ids);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_engines_files_give_the_name_or_nothing),
		cmocka_unit_test(
			a_container_has_the_processes_of_its_cgroups_and_may_be_named_late),
		cmocka_unit_test(a_path_in_a_cgroup_namespace_becomes_the_hosts),
		cmocka_unit_test(notes_get_the_kernels_ids_and_a_reused_id_its_new_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
