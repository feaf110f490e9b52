// PHP, through its observers. Only an extension may add one, while PHP starts, so we take the place
// of the function that registers the built-in extensions. The program sees no extension and no
// setting of ours.
#include "lang/hooks.h"
#include "lang/php/names.h"
#include "lang/php/values.h"

#define ENGINE_PREFIX "Zend Engine v"

static int (*register_extensions)(void);
// In each function's run-time cache, which lives no longer than the function does.
static int user_slot, internal_slot;

static inline void **method_slot(const zend_execute_data *call)
{
	int slot = ZEND_USER_CODE(call->func->type) ? user_slot : internal_slot;

	return &ZEND_OP_ARRAY_EXTENSION(&call->func->common, slot);
}

static void begin(zend_execute_data *call)
{
	method_enter(*method_slot(call), (uintptr_t)call);
}

static void end(zend_execute_data *call, zval *result)
{
	method_leave((uintptr_t)call);
}

static void begin_with_values(zend_execute_data *call)
{
	struct method *method = *method_slot(call);
	struct simple_value arguments[MOST_PARAMETERS];

	for (uint32_t left = method_wanted_values(method) & ~WANTS_RESULT; left; left &= left - 1)
		arguments[__builtin_ctz(left)] = php_argument(call, __builtin_ctz(left));
	method_enter_with(method, (uintptr_t)call, arguments);
}

static void end_with_value(zend_execute_data *call, zval *result)
{
	struct simple_value value = php_simple_value(result);

	method_leave_with((uintptr_t)call, &value);
}

// PHP asks once for each function in each request.
static zend_observer_fcall_handlers choose_handlers(zend_execute_data *call)
{
	struct method *method = methods_want(LANGUAGE_PHP) ? php_method_of(call) : NULL;

	if (!method)
		return (zend_observer_fcall_handlers){};
	*method_slot(call) = method;
	if (methods_settings()->has_values)
		return (zend_observer_fcall_handlers){ begin_with_values, end_with_value };
	return (zend_observer_fcall_handlers){ begin, end };
}

static void switch_fiber(zend_fiber_context *from, zend_fiber_context *to)
{
	methods_switch_fiber(to == EG(main_fiber_context) ? 0 : (uintptr_t)to);
}

static void forget_fiber(zend_fiber_context *fiber)
{
	methods_forget_fiber((uintptr_t)fiber);
}

// Such as "API20220829,NTS". Only for the version whose headers we have.
static const char *build_id(void)
{
	const zend_module_entry *module;

	ZEND_HASH_FOREACH_PTR(&module_registry, module)
	{
		return module->build_id;
	}
	ZEND_HASH_FOREACH_END();
	return "";
}

// The engine of PHP 8.2.1 is 4.2.1, and that of 7.4.1 is 3.4.1.
static bool is_served(void)
{
	const char *text = get_zend_version ? strstr(get_zend_version(), ENGINE_PREFIX) : NULL;
	char *rest = NULL;
	long engine = text ? strtol(text + strlen(ENGINE_PREFIX), &rest, 10) : 0;
	long major = engine + (engine > 2 ? 4 : 3), minor = rest ? strtol(rest + 1, NULL, 10) : 0;
	const char *kind = "";

	if (major == PHP_MAJOR_VERSION && minor == PHP_MINOR_VERSION) {
		if (strcmp(build_id(), ZEND_MODULE_BUILD_ID) == 0)
			return true;
		kind = strstr(build_id(), ",TS") ? " with thread safety" : " of another build type";
	}
	hook_tell(LANGUAGE_PHP, HOOK_REFUSES,
		  "this is PHP %ld.%ld%s, and callsight was built for PHP %d.%d\n"
		  "build callsight with this PHP's php-config first in PATH",
		  major, minor, kind, PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
	return false;
}

static int register_with_observer(void)
{
	int result = register_extensions();

	if (result != SUCCESS || !is_served())
		return result;
	// This also gives opcache's files another id, so traced and untraced runs share none.
	user_slot = internal_slot = zend_get_op_array_extension_handle("callsight");
#if PHP_VERSION_ID >= 80400
	internal_slot = zend_get_internal_function_extension_handle("callsight");
#endif
	zend_observer_fcall_register(choose_handlers);
	zend_observer_fiber_switch_register(switch_fiber);
	zend_observer_fiber_destroy_register(forget_fiber);
	hook_tell(LANGUAGE_PHP, HOOK_STARTED, "PHP %d.%d", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
	return result;
}

static void start(void)
{
	if (!&php_register_internal_extensions_func)
		return;
	register_extensions = php_register_internal_extensions_func;
	php_register_internal_extensions_func = register_with_observer;
}

const struct language_hook php_hook = { LANGUAGE_PHP, start };
