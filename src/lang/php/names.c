#include "lang/php/names.h"

#include "lang/own_code.h"
#include "lang/parameters.h"
#include "lang/scripts.h"
#include "runtime/system.h"

// PHP's own versions of these have other symbols.
#undef snprintf

// The files in an archive are the user's if the archive is, but for its packages.
static struct method *source_in_archive(const char *url)
{
	char path[MAXPATHLEN];
	enum method_role role = METHOD_LIBRARY;

	snprintf(path, sizeof(path), "%s", url + strlen("phar://"));
	for (char *slash;
	     path_call(access, faccessat, path, F_OK) != 0 && (slash = strrchr(path, '/'));)
		*slash = 0;
	if (!strstr(url + strlen("phar://") + strlen(path), "/vendor/"))
		role = own_code_role(path);
	return method_intern(&(struct method_description){ LANGUAGE_PHP, role, .file = url });
}

// Code from eval() has a file such as "app.php(3) : eval()'d code", and is placed at that line.
static struct method *source_of(const zend_op_array *code, uint32_t *line)
{
	char file[MAXPATHLEN];

	snprintf(file, sizeof(file), "%s", ZSTR_VAL(code->filename));
	*line = code->line_start;

	char *end = strstr(file, ") : eval()'d code");
	char *number = end ? memrchr(file, '(', end - file) : NULL;

	if (number) {
		*line = strtoul(number + 1, NULL, 10);
		*number = 0;
	}
	if (own_code_is_typed(file))
		return script_text(LANGUAGE_PHP, METHOD_OWN);
	if (strncmp(file, "phar://", strlen("phar://")) == 0)
		return source_in_archive(file);
	return script_source(LANGUAGE_PHP, file);
}

static void list_parameters(const zend_function *function, struct parameters *parameters)
{
	bool has_user_names = ZEND_USER_CODE(function->type) ||
			      (function->common.fn_flags & ZEND_ACC_USER_ARG_INFO);

	for (uint32_t i = 0; function->common.arg_info && i < function->common.num_args; i++)
		parameters_add(parameters, has_user_names ?
						   ZSTR_VAL(function->common.arg_info[i].name) :
						   function->internal_function.arg_info[i].name);
}

static struct method *top_level_of(const zend_execute_data *call)
{
	const zend_op_array *code = &call->func->op_array;
	uint32_t line;

	// A server runs a script for each request.
	if (!call->prev_execute_data) {
		own_code_start(SG(request_info).path_translated);
		return script_main(source_of(code, &line));
	}
	if (code->type == ZEND_EVAL_CODE)
		return NULL;

	const struct method *source = source_of(code, &line);

	return script_top_level(source, script_base_name(source));
}

struct method *php_method_of(const zend_execute_data *call)
{
	const zend_function *function = call->func;
	const zend_class_entry *class = function->common.scope;
	uint32_t flags = function->common.fn_flags, line = 0;
	struct parameters parameters = {};

	if (!function->common.function_name)
		return top_level_of(call);

	const struct method *source = ZEND_USER_CODE(function->type) ?
					      source_of(&function->op_array, &line) :
					      script_text(LANGUAGE_PHP, METHOD_LIBRARY);

	list_parameters(function, &parameters);
	if ((flags & (ZEND_ACC_CLOSURE | ZEND_ACC_FAKE_CLOSURE)) == ZEND_ACC_CLOSURE)
		return script_method(source, line, parameters.text, "{closure:%s:%u}",
				     script_base_name(source), line);
	// The name of an anonymous class goes on after a zero byte.
	return script_method(source, line, parameters.text, "%s%s%s",
			     class ? ZSTR_VAL(class->name) : "", class ? "." : "",
			     ZSTR_VAL(function->common.function_name));
}
