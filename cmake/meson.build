# The files for find_package(idx). Their paths are relative, so that the prefix can move.
folder = get_option('prefix') / get_option('datadir') / 'cmake/idx'
headers = get_option('prefix') / get_option('includedir')
parts = meson.project_version().split('.')
values = {
  'path_to_headers': import('fs').relative_to(headers, folder),
  'version': meson.project_version(),
  'oldest_compatible': parts[0] == '0' ? '0.' + parts[1] : parts[0],
}

foreach template : ['idx-config.cmake.in', 'idx-config-version.cmake.in']
  configure_file(input: template, output: '@BASENAME@', configuration: values, install_dir: folder)
endforeach
install_data('idx-target.cmake', install_dir: folder)
