# Observers see built-in functions from 8.2 on.
php_is_known = '''
  #include <php.h>
  #if PHP_VERSION_ID < 80200 || PHP_VERSION_ID >= 80600 || defined(ZTS) || ZEND_DEBUG
  #error
  #endif
'''
php_config = find_program('php-config', required: false)
if get_option('php').allowed() and php_config.found()
  php_flags = []
  foreach flag : run_command(php_config, '--includes', check: false).stdout().split()
    php_flags += '-isystem' + flag.substring(2)
  endforeach
  if cc.compiles(php_is_known, args: php_flags + ['-D_GNU_SOURCE'], name: 'a PHP that the hook knows')
    hooks += {
      'php': static_library(
        'php_hook', 'hook.c', 'names.c', 'values.c', c_args: php_flags, kwargs: hook_options,
      ),
    }
  endif
endif
