"""manifest.py flags|args FILE: a DaemonSet's privileges and mounts as Podman's flags, or its
arguments, one to a line."""
import os
import sys

import yaml


def flags(pod, container):
    context = container["securityContext"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    yield "--pid=" + ("host" if pod.get("hostPID") else "private")
    yield from ["--network=host", "--uts=host"] if pod.get("hostNetwork") else ["--network=none"]
    yield from ["--privileged"] * context.get("privileged", False)
    yield from ["--read-only", "--read-only-tmpfs=false"] * context["readOnlyRootFilesystem"]
    for change in ("drop", "add"):
        yield from (f"--cap-{change}={name}" for name in context["capabilities"][change])
    # A pod has no seccomp filter unless it asks for one.
    yield from ["--security-opt=seccomp=unconfined"] * ("seccompProfile" not in context)
    for mount in container["volumeMounts"]:
        source = volumes[mount["name"]].get("hostPath")
        if source and source["type"] == "DirectoryOrCreate":
            os.makedirs(source["path"], exist_ok=True)
        path = mount["mountPath"]
        yield f"--volume={source['path']}:{path}" if source else f"--tmpfs={path}:notmpcopyup"


with open(sys.argv[2], encoding="utf-8") as file:
    spec = yaml.safe_load(file)["spec"]["template"]["spec"]
(only,) = spec["containers"]
print(*(flags(spec, only) if sys.argv[1] == "flags" else only["args"]), sep="\n")
