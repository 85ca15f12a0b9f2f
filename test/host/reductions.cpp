#include "both/reductions.hpp"
