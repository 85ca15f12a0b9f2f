cases = custom_target(
  output: 'cases.txt',
  command: [import('python').find_installation(), '-B', files('cases.py')],
  depend_files: 'settings.py',
  capture: true,
  build_by_default: true,
)

harness = static_library(
  'harness',
  files('harness.cpp', 'main.cpp', 'workload.cpp'),
  dependencies: benchmark_dep,
)

spaces = {'host': 'host.cpp'} + (have_cuda ? {'cuda': 'cuda.cu'} : {})
foreach space, source : spaces
  program = executable(
    'idx_bench_' + space,
    source,
    objects: harness.extract_all_objects(recursive: false),
    dependencies: [idx_dep, benchmark_dep, cudart_dep],
    kwargs: cuda_program,
  )
  benchmark(space, program, args: cases, timeout: 0, verbose: true)
endforeach

scaling = executable('idx_scaling', 'scaling.cpp', dependencies: idx_dep)
benchmark('modelled scaling', scaling, timeout: 0, verbose: true)
