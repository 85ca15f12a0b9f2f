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
    'cpp_std=c++20',
    'cuda_std=c++20',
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
cuda_args = have_cuda ? ['-arch=' + gpu_arch, '--cudart=static'] : []

have_tests = dependency('catch2', version: '>=3.4', required: get_option('tests')).found()
benchmark_dep = dependency(
  'benchmark',
  version: '>=1.8',
  include_type: 'system',
  required: get_option('benchmarks'),
)

# DLPack is one header. PyTorch carries a copy, which serves where none is installed.
cpp = meson.get_compiler('cpp')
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
