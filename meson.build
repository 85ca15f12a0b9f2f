project(
  'idx',
  'cpp',
  version: run_command(
    'awk',
    '/^#define IDX_VERSION_/ { printf "%s%s", dot, $3; dot = "." }',
    files('include/idx/version.hpp'),
    check: true,
  ).stdout(),
  meson_version: '>=1.4',
  default_options: [
    'buildtype=release',
    'b_ndebug=if-release',
    'cpp_std=c++23',
    'cuda_std=c++20',  # the newest that nvcc 13.0 has, and so what the headers keep to
    'pkgconfig.relocatable=true',
    'warning_level=2',
  ],
)

idx_dep = declare_dependency(include_directories: 'include', dependencies: dependency('threads'))
meson.override_dependency('idx', idx_dep)

install_subdir('include/idx', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'idx',
  description: 'Tensor indexing with the same bits on the host and the GPU',
  libraries: '-lpthread',  # nvcc does not know -pthread
  install_dir: get_option('datadir') / 'pkgconfig',
)
subdir('cmake')

# A parent project needs only the headers.
if meson.is_subproject()
  subdir_done()
endif

have_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
gpu_arch = get_option('gpu_arch')
if have_cuda and gpu_arch == ''
  gpu_arch = 'sm_90'
  nvidia_smi = find_program('nvidia-smi', required: false)
  if nvidia_smi.found()
    gpus = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
    if gpus.returncode() == 0
      gpu_arch = 'sm_' + gpus.stdout().split()[0].replace('.', '')
    endif
  endif
endif
cuda_args = have_cuda ? ['-arch=' + gpu_arch] : []
# nvcc may drive an older g++, whose libstdc++ would not do for the other objects, so the C++
# compiler links every program.
cuda_program = {'cuda_args': cuda_args, 'link_language': 'cpp'}
cudart_dep = have_cuda ? dependency('cuda', modules: 'cudart_static') : []

catch2_dep = dependency(
  'catch2-with-main',
  version: '>=3.4',
  include_type: 'system',
  required: get_option('tests'),
)
have_tests = catch2_dep.found()
benchmark_dep = dependency(
  'benchmark',
  version: '>=1.8',
  include_type: 'system',
  required: get_option('benchmarks'),
)

# nvcc accepts no GCC after 15, so a machine with CUDA may have only an older one.
cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and not have_cuda and (have_tests or get_option('examples'))
  assert(cpp.version().version_compare('>=16'), 'the tests and examples need GCC 16 or later')
endif

# DLPack is one header. PyTorch carries a copy, which serves where none is installed.
dlpack_dep = dependency('', required: false)
if have_tests or get_option('python')
  folders = ['']
  foreach prefix : get_option('cmake_prefix_path')
    folders += prefix / 'include'
  endforeach
  python3 = find_program('python3', required: false)
  if python3.found()
    torch = 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])'
    foreach query : [torch, 'import sys; print(sys.prefix)']
      folders += run_command(python3, '-c', query, check: false).stdout().strip() / 'include'
    endforeach
  endif
  foreach folder : folders
    flags = folder == '' ? [] : ['-isystem' + folder]
    if cpp.has_header('dlpack/dlpack.h', args: flags) or cpp.has_header('ATen/dlpack.h', args: flags)
      dlpack_dep = declare_dependency(compile_args: flags)
      break
    endif
  endforeach
endif
assert(dlpack_dep.found() or not get_option('python'), 'the Python module needs dlpack.h')

if have_tests
  subdir('test')
  subdir('test/dlpack')
  subdir('test/linking')
  subdir('test/manual')
endif
if benchmark_dep.found()
  subdir('benchmark')
endif
if get_option('examples')
  subdir('examples')
endif
if get_option('hosts')
  subdir('examples/hosts')
endif
if get_option('python')
  subdir('examples/python')
endif

summary(
  {
    'CUDA': have_cuda ? gpu_arch : false,
    'tests': have_tests,
    'DLPack': dlpack_dep.found(),
    'benchmarks': benchmark_dep.found(),
    'examples': get_option('examples'),
    'Python module': get_option('python'),
  },
  bool_yn: true,
)
