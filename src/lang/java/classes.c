// Gets classes rewritten: as they are loaded, or afterwards by retransforming them. The JVM keeps
// their original bytes, so retransforming them with no hook restores them.
#include <string.h>

#include "lang/java/agent.h"

extern const char java_classes[];
extern const unsigned long java_classes_size;

enum { LOCAL_REFERENCES = 64 };

static jmethodID start_method, rewrite_method, choose_method;

static bool rewrites_boot; // the classes of the boot loader
// Until the rewriter has run, it may itself need the very class of the JDK that is being loaded.
static _Atomic bool is_warm;

static jclass keep_class(JNIEnv *env, const char *name)
{
	jclass found = (*env)->FindClass(env, name);

	return found ? (*env)->NewGlobalRef(env, found) : NULL;
}

static bool find_method(JNIEnv *env, const char *name, const char *descriptor, jmethodID *ret)
{
	*ret = (*env)->GetStaticMethodID(env, java.agent_class, name, descriptor);
	return *ret;
}

// They go to the boot loader, which verifies nothing and runs no Java code to find a class.
bool classes_define_agent(JNIEnv *env)
{
	static size_t offset;

	while (offset < java_classes_size) {
		uint32_t size;

		memcpy(&size, java_classes + offset, sizeof(size));

		jclass defined = (*env)->DefineClass(
			env, NULL, NULL, (const jbyte *)java_classes + offset + sizeof(size),
			(jsize)size);

		if (java_threw(env))
			return false;
		(*env)->DeleteLocalRef(env, defined);
		offset += sizeof(size) + size;
	}

	bool is_ready = choose_method ||
			((java.hooks_class = keep_class(env, "java/lang/CallsightHooks")) &&
			 (java.agent_class = keep_class(env, "callsight/Agent")) &&
			 natives_register(env) &&
			 find_method(env, "start", "(IZLjava/lang/String;ZLjava/lang/String;)V",
				     &start_method) &&
			 find_method(env, "rewrite",
				     "(Ljava/lang/String;ZLjava/security/ProtectionDomain;[B)[B",
				     &rewrite_method) &&
			 find_method(env, "choose", "([Ljava/lang/Class;)[Ljava/lang/Class;",
				     &choose_method));

	return !java_threw(env) && is_ready;
}

static jbyteArray call_rewriter(JNIEnv *env, jobject loader, const char *name, jobject domain,
				jint size, const unsigned char *bytes)
{
	jstring string = name ? (*env)->NewStringUTF(env, name) : NULL;
	jbyteArray array = string || !name ? (*env)->NewByteArray(env, size) : NULL;

	if (!array)
		return NULL;
	(*env)->SetByteArrayRegion(env, array, 0, size, (const jbyte *)bytes);
	return (*env)->CallStaticObjectMethod(env, java.agent_class, rewrite_method, string,
					      (jboolean)!loader, domain, array);
}

void JNICALL classes_on_load(jvmtiEnv *tool, JNIEnv *env, jclass redefined, jobject loader,
			     const char *name, jobject domain, jint size,
			     const unsigned char *bytes, jint *new_size, unsigned char **new_bytes)
{
	static HOOK_THREAD_LOCAL bool is_rewriting;
	bool was_busy = java_thread.is_busy;

	if (is_rewriting || !methods_want(LANGUAGE_JAVA))
		return;
	if (!loader && !(rewrites_boot && (redefined || is_warm)))
		return;
	is_rewriting = java_thread.is_busy = true;

	jbyteArray result = call_rewriter(env, loader, name, domain, size, bytes);

	if (java_threw(env)) {
		hook_tell(LANGUAGE_JAVA, HOOK_WARNS,
			  "%s is not traced: the JVM had too little stack or memory to rewrite it",
			  name ?: "a class");
	} else if (result) {
		jint length = (*env)->GetArrayLength(env, result);

		if (!(*tool)->Allocate(tool, length, new_bytes)) {
			(*env)->GetByteArrayRegion(env, result, 0, length, (jbyte *)*new_bytes);
			*new_size = length;
			changed_add(name);
		}
	}
	is_rewriting = false;
	java_thread.is_busy = was_busy;
}

// With slashes, as the hook is given it. NULL for an array, and for what cannot be rewritten.
static char *name_of(jclass class)
{
	jboolean is_modifiable = JNI_FALSE;
	char *signature = NULL;

	(*java.tool)->IsModifiableClass(java.tool, class, &is_modifiable);
	if (!is_modifiable || (*java.tool)->GetClassSignature(java.tool, class, &signature, NULL))
		return NULL;

	size_t length = strlen(signature) - strlen("L;");

	memmove(signature, signature + 1, length);
	signature[length] = 0;
	return signature;
}

// One class that the JVM refuses fails the whole batch.
static void retransform(jclass *classes, jint count)
{
	jvmtiError error = count ? (*java.tool)->RetransformClasses(java.tool, count, classes) : 0;

	if (!error || error == JVMTI_ERROR_WRONG_PHASE)
		return;
	if (count > 1) {
		retransform(classes, count / 2);
		retransform(classes + count / 2, count - count / 2);
		return;
	}

	char *name = name_of(*classes), *reason = NULL;
	jint status = 0;

	// A class that failed to link or to initialize has no calls to miss.
	(*java.tool)->GetClassStatus(java.tool, *classes, &status);
	(*java.tool)->GetErrorName(java.tool, error, &reason);
	if ((status & JVMTI_CLASS_STATUS_PREPARED) && !(status & JVMTI_CLASS_STATUS_ERROR))
		hook_tell(LANGUAGE_JAVA, HOOK_WARNS, "%s is not traced: the JVM refused it with %s",
			  name ?: "a class", reason ?: "an error");
	java_free(name);
	java_free(reason);
}

static bool is_boot_class(JNIEnv *env, jclass class)
{
	jobject loader = NULL;

	(*java.tool)->GetClassLoader(java.tool, class, &loader);
	(*env)->DeleteLocalRef(env, loader);
	return !loader;
}

// Gives their number. They are local references, in a frame that the caller must pop.
static jint list_classes(JNIEnv *env, bool (*is_wanted)(const char *name), jclass **ret)
{
	jint count = 0, kept = 0;

	*ret = NULL;
	(*java.tool)->GetLoadedClasses(java.tool, &count, ret);
	// This only keeps -Xcheck:jni quiet, and fails above 65,536.
	(*env)->EnsureLocalCapacity(env, 2 * count + LOCAL_REFERENCES);
	java_threw(env);
	for (jint i = 0; i < count; i++) {
		char *name = rewrites_boot || !is_boot_class(env, (*ret)[i]) ? name_of((*ret)[i]) :
									       NULL;

		if (name && is_wanted(name))
			(*ret)[kept++] = (*ret)[i];
		java_free(name);
	}
	return kept;
}

static bool is_any(const char *name)
{
	return true;
}

static bool is_unchanged(const char *name)
{
	return !changed_has(name);
}

static bool may_be_changed(const char *name)
{
	return !changed_is_complete() || changed_has(name);
}

// Asks the Java half, and leaves its choice at the start of `classes`.
static jint choose(JNIEnv *env, jclass *classes, jint count)
{
	jclass type = (*env)->GetObjectClass(env, java.agent_class);
	jobjectArray array = (*env)->NewObjectArray(env, count, type, NULL);

	for (jint i = 0; array && i < count; i++)
		(*env)->SetObjectArrayElement(env, array, i, classes[i]);
	if (array)
		array = (*env)->CallStaticObjectMethod(env, java.agent_class, choose_method, array);
	if (java_threw(env))
		return -1;
	count = (*env)->GetArrayLength(env, array);
	for (jint i = 0; i < count; i++)
		classes[i] = (*env)->GetObjectArrayElement(env, array, i);
	return count;
}

static bool rewrite_loaded(JNIEnv *env, bool (*is_wanted)(const char *name))
{
	jclass *classes;

	if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES))
		return !java_threw(env);

	jint count = list_classes(env, is_wanted, &classes);

	count = choose(env, classes, count);
	// For objects alone, the hooks only make quiet threads catch up with the sampler.
	if (count > 0 && !methods_settings()->calls)
		count = busy_threads_spare(env, classes, count);
	if (count > 0)
		retransform(classes, count);
	java_free(classes);
	(*env)->PopLocalFrame(env, NULL);
	return count >= 0;
}

static bool start_java_half(JNIEnv *env, const struct method_settings *settings)
{
	char own_code[OWN_CODE_BYTES];

	memcpy(own_code, settings->own_code, sizeof(own_code));
	for (char *end = strchr(own_code, 0); *own_code && end[1]; end = strchr(end, 0))
		*end = '\n';

	jstring selections = (*env)->NewStringUTF(env, settings->selections);
	jstring paths = selections ? (*env)->NewStringUTF(env, own_code) : NULL;

	if (paths)
		(*env)->CallStaticVoidMethod(env, java.agent_class, start_method,
					     (jint)settings->library_level,
					     (jboolean)settings->has_rules, selections,
					     (jboolean)settings->shows_only_selected, paths);
	return !java_threw(env);
}

bool classes_start(JNIEnv *env)
{
	const jvmtiCapabilities needs = { .can_retransform_classes = 1 };
	const struct method_settings *settings = methods_settings();

	changed_start();
	rewrites_boot = settings->library_level == LIBRARY_ALL;
	if ((*java.tool)->AddCapabilities(java.tool, &needs) || !start_java_half(env, settings) ||
	    !java_switch_event(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, true) ||
	    !rewrite_loaded(env, is_any))
		return false;
	if (!rewrites_boot)
		return true;
	// Those that were loaded meanwhile are left.
	is_warm = true;
	changed_sort();
	return rewrite_loaded(env, is_unchanged);
}

void classes_restore(JNIEnv *env)
{
	jclass *classes;

	java_switch_event(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, false);
	if ((!changed_sort() && changed_is_complete()) || !choose_method)
		return;
	if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES)) {
		java_threw(env);
		return;
	}

	jint count = list_classes(env, may_be_changed, &classes);

	if (!changed_is_complete())
		count = choose(env, classes, count);
	if (count > 0)
		retransform(classes, count);
	java_free(classes);
	(*env)->PopLocalFrame(env, NULL);
	changed_forget();
}
