// What moved code and the hooks agree on. Assembly includes this.
#pragma once

// A compiler that knows a callee may keep a value even in r11 across the call. So the stub of
// SITE_MOVED puts r11 this far below the stack pointer, and the moved code takes it back.
#define KEPT_REGISTER_DEPTH 48
