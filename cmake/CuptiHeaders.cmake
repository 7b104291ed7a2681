# Defines cupti_headers if the headers of CUPTI, NVTX and CUDA can be found. No NVIDIA library is linked.
find_program(NVCC_PROGRAM nvcc)
cmake_path(GET NVCC_PROGRAM PARENT_PATH nvcc_dir)
# The last is where ./dev puts NVIDIA's packages when there is no toolkit.
set(cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_dir}/.. /usr/local/cuda ${PROJECT_SOURCE_DIR}/build/cupti)
if(CUDAToolkit_ROOT)
    set(cuda_roots ${CUDAToolkit_ROOT})
endif()
set(cuda_suffixes include extras/CUPTI/include targets/x86_64-linux/include targets/sbsa-linux/include)
find_path(CUPTI_INCLUDE_DIR cupti_activity.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_suffixes})
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUPTI_INCLUDE_DIR} ${cuda_roots} PATH_SUFFIXES ${cuda_suffixes})
find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUPTI_INCLUDE_DIR} ${cuda_roots} PATH_SUFFIXES ${cuda_suffixes})

if(CUPTI_INCLUDE_DIR AND CUDA_INCLUDE_DIR AND NVTX_INCLUDE_DIR)
    # This record came with CUDA 12.
    file(GLOB activity_headers ${CUPTI_INCLUDE_DIR}/cupti_activity*.h)
    foreach(header ${activity_headers})
        file(STRINGS ${header} found REGEX "CUpti_ActivityKernel9;")
        if(found)
            add_library(cupti_headers INTERFACE)
            target_include_directories(cupti_headers SYSTEM INTERFACE
                ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR} ${NVTX_INCLUDE_DIR})
            return()
        endif()
    endforeach()
endif()
# Looked for afresh next time.
unset(CUPTI_INCLUDE_DIR CACHE)
unset(CUDA_INCLUDE_DIR CACHE)
unset(NVTX_INCLUDE_DIR CACHE)
message(STATUS "No CUPTI and NVTX headers of CUDA 12 or 13: the capture agent is left out")
