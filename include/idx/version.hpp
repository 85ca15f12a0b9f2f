// The version of idx. The build and the packages read it from here.
#pragma once

#define IDX_VERSION_MAJOR 0
#define IDX_VERSION_MINOR 1
#define IDX_VERSION_PATCH 0

/// One number to compare in `#if`: 1.2.3 is 10203.
#define IDX_VERSION (IDX_VERSION_MAJOR * 10000 + IDX_VERSION_MINOR * 100 + IDX_VERSION_PATCH)
