#include "common/sudo.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/units.h"

bool sudo_caller(uid_t *user, gid_t *group)
{
	const char *user_text = getenv("SUDO_UID"), *group_text = getenv("SUDO_GID");
	int64_t uid, gid;

	if (geteuid() != 0 || !user_text || !group_text || !parse_integer(user_text, &uid) ||
	    !parse_integer(group_text, &gid) || uid < 0 || gid < 0)
		return false;
	*user = (uid_t)uid;
	*group = (gid_t)gid;
	return true;
}
