find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ingot SHARED ${sources})
target_link_libraries(ingot PRIVATE ingot_vulkan_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ingot PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# The runtime's threads outlive any dlclose.
target_link_options(ingot PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
# See platform_linux.cpp. The libraries that are built with the runtime need it too.
set(wrap_wait LINKER:--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
target_link_options(ingot PRIVATE ${wrap_wait} INTERFACE $<BUILD_INTERFACE:${wrap_wait}>)
target_precompile_headers(ingot PRIVATE <algorithm> <atomic> <charconv> <chrono> <condition_variable> <deque>
                          <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <shared_mutex> <span>
                          <string> <thread> <vector> <future> <variant> vulkan/context.h)
ingot_own_precompiled_header(ingot)
