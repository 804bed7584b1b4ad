// On the host, the standard library itself does for libcu++.
#pragma once

namespace std {}
namespace cuda::std {
using namespace ::std;
}
