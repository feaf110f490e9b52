// The native methods of java.lang.CallsightHooks.
#include "lang/java/agent.h"

// Below this, a token has the bits SELECTS and DELEGATES.
enum { TOKEN_STEP = 4 };

// Between a method and begin(): CallsightHooks.enter(), open(), and begin() itself.
enum { HOOK_FRAMES = 3 };

// Where a method is while it calls enter(): after ldc2_w and bipush.
enum { ENTRY_LOCATION = 5 };

// A virtual thread takes its tokens from several threads, so each counts from its own start.
static inline uint32_t next_token(void)
{
	if (!java_thread.last_token)
		java_thread.last_token = (uintptr_t)&java_thread * 0x9e3779b97f4a7c15 >> 32 &
					 -TOKEN_STEP;
	java_thread.last_token += TOKEN_STEP;
	return java_thread.last_token ?: (java_thread.last_token += TOKEN_STEP);
}

// No handler can cover a constructor's call of super() or this(). If that throws, the hooks of the
// method that made the object end the constructor too. But a library may have made it, and go on
// to other calls. Such a constructor is looked for on the JVM's stack until that call has returned.
static __attribute__((noinline)) bool watch_constructor(uint32_t token)
{
	jlocation location;
	jint count;

	if ((*java.tool)->GetFrameCount(java.tool, NULL, &count) ||
	    (*java.tool)
		    ->GetFrameLocation(java.tool, NULL, HOOK_FRAMES,
				       &java_thread.constructor.method, &location))
		return false;
	java_thread.constructor.token = token;
	java_thread.constructor.height = count - HOOK_FRAMES;
	return true;
}

static __attribute__((noinline)) void check_constructor(void)
{
	jmethodID method = NULL;
	jlocation location = 0;
	jint count;

	if ((*java.tool)->GetFrameCount(java.tool, NULL, &count))
		return;
	if (count >= java_thread.constructor.height)
		(*java.tool)
			->GetFrameLocation(java.tool, NULL, count - java_thread.constructor.height,
					   &method, &location);
	if (method == java_thread.constructor.method && location > ENTRY_LOCATION)
		return;
	method_leave(java_thread.constructor.token);
	java_thread.constructor.token = 0;
}

static __attribute__((noinline)) jint switch_off(JNIEnv *env)
{
	jfieldID is_off = (*env)->GetStaticFieldID(env, java.hooks_class, "isOff", "Z");

	if (!java_threw(env) && !methods_want(LANGUAGE_JAVA))
		(*env)->SetStaticBooleanField(env, java.hooks_class, is_off, JNI_TRUE);
	return 0;
}

static jint JNICALL begin(JNIEnv *env, jclass hooks, jlong method, jint how)
{
	if (java_thread.is_busy)
		return 0;
	if (java_thread.samplings != java.samplings)
		allocations_catch_up(env);
	if (java_thread.constructor.token)
		check_constructor();

	uint32_t token = next_token();
	bool is_watched = (how & DELEGATES) && !methods_innermost_is_own() &&
			  watch_constructor(token);

	if (!method_enter((struct method *)method, token))
		return switch_off(env);
	return (jint)(token | (how & SELECTS) | (is_watched ? DELEGATES : 0));
}

static void JNICALL end(JNIEnv *env, jclass hooks, jint token)
{
	method_leave((uint32_t)token & -TOKEN_STEP);
}

static void JNICALL end_inside(JNIEnv *env, jclass hooks, jint token)
{
	method_catch((uint32_t)token & -TOKEN_STEP);
}

static void JNICALL end_delegation(JNIEnv *env, jclass hooks)
{
	java_thread.constructor.token = 0;
}

// If that fails, as at the end of the stack, the next call tries again.
static void JNICALL find_target(JNIEnv *env, jclass hooks, jclass receiver, jint callee)
{
	if (java_thread.is_busy)
		return;
	java_thread.is_busy = true;

	jmethodID find = (*env)->GetStaticMethodID(env, java.agent_class, "findTarget",
						   "(Ljava/lang/Class;I)V");

	if (find)
		(*env)->CallStaticVoidMethod(env, java.agent_class, find, receiver, callee);
	java_threw(env);
	java_thread.is_busy = false;
}

void JNICALL calls_bind_hooks(JNIEnv *env, jclass recorder)
{
	static const JNINativeMethod natives[] = {
		{ "begin", "(JI)I", begin },
		{ "end", "(I)V", end },
		{ "endInside", "(I)V", end_inside },
		{ "endDelegation", "()V", end_delegation },
		{ "findTarget", "(Ljava/lang/Class;I)V", find_target },
	};

	(*env)->RegisterNatives(env, java.hooks_class, natives, sizeof(natives) / sizeof(*natives));
}
