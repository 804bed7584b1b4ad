// The dialect has the functions, and the real header would take longer to read than a kernel to compile.
#pragma once
