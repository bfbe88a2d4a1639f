/* What the kubelet, containerd, CRI-O, Docker and Podman call a container, from their files. */
#pragma once

#include "common/container.h"

/*
 * Fills in the name and the pod of the container with that id, from the files under ROOT, which is
 * "" for lrec's own. CGROUP is one of its paths. False if nothing there knows it.
 */
bool container_look_up(const char *root, const char *cgroup, struct container *container);
