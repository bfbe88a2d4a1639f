#include "analyze/output/html/assets.h"

#define BEGIN(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"
#define INCLUDE(file) ".incbin \"analyze/output/html/" file "\"\n"
#define END ".byte 0\n"

/* The scripts share one scope, and page.js starts them. */
/* clang-format off */
__asm__(".pushsection .rodata\n"
	BEGIN(html_style)
	INCLUDE("page.css")
	END
	BEGIN(html_script)
	INCLUDE("common.js")
	INCLUDE("interaction.js")
	INCLUDE("tables.js")
	INCLUDE("timeline.js")
	INCLUDE("verdict.js")
	INCLUDE("stalls.js")
	INCLUDE("latency.js")
	INCLUDE("flame.js")
	INCLUDE("command.js")
	INCLUDE("changes.js")
	INCLUDE("page.js")
	END
	".popsection\n");
/* clang-format on */
