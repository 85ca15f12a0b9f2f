demo = executable(
  'idx_demo',
  files('demo/main.cpp', 'demo/tokens.cpp'),
  have_cuda ? files('demo/gpu.cu') : [],
  cpp_args: have_cuda ? ['-DDEMO_HAS_CUDA'] : [],
  cuda_args: cuda_args,
  dependencies: idx_dep,
)

test('demo', demo, args: files('demo/sample.txt'), suite: 'examples')
