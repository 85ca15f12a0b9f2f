project('first', 'cpp', 'cuda', default_options: ['cpp_std=c++20', 'cuda_std=c++20', 'debug=false'])

idx = dependency('idx', version: '>=0.1', fallback: 'idx')
executable('first', 'first.cpp', dependencies: idx)
executable('first_cuda', 'first.cu', dependencies: idx)
