/* The page's style and script, embedded from the files beside this one. */
#pragma once

extern const char html_style[], html_script[];
