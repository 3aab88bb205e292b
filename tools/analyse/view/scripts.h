/* What a view needs to know of interpreted programs. */
#pragma once

#include "tools/analyse/view/view.h"

bool view_is_script(const View *view, unsigned function);
bool view_is_interpreter(const View *view, unsigned function);
bool view_has_scripts(const View *view);
/* The share of CPU time whose stacks lost their scripts' frames, by which any script's share may be
 * short. */
double view_dropped_pct(const View *view);
