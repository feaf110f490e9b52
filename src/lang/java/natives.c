// The native methods of callsight.Recorder.
#include <string.h>

#include "lang/java/agent.h"

enum { NO_SUCH_METHOD = -1, NOT_LINKED = -2 };

static const char *copy_string(JNIEnv *env, jstring string, char to[METHOD_TEXT_BYTES])
{
	const char *text = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;

	if (!text)
		return NULL;
	*(char *)mempcpy(to, text, strnlen(text, METHOD_TEXT_BYTES - 1)) = 0;
	(*env)->ReleaseStringUTFChars(env, string, text);
	java_mend_text(to);
	return to;
}

static jlong JNICALL intern(JNIEnv *env, jclass recorder, jboolean is_own, jstring name,
			    jstring file, jint line)
{
	char name_text[METHOD_TEXT_BYTES], file_text[METHOD_TEXT_BYTES];
	struct method *method = method_intern(&(struct method_description){
		.language = LANGUAGE_JAVA,
		.role = is_own ? METHOD_OWN : METHOD_LIBRARY,
		.name = copy_string(env, name, name_text),
		.file = copy_string(env, file, file_text),
		.line = line,
	});

	return method_stands_in(method) ? 0 : (jlong)method;
}

static jint JNICALL ask(JNIEnv *env, jclass recorder, jlong method)
{
	const struct method_plan *plan = method_plan((struct method *)method);
	uint32_t flags = plan->action.flags;
	bool excludes = (flags & (ACTION_NOTRACE | ACTION_CONDITION)) == ACTION_NOTRACE;
	jint how = excludes ? EXCLUDES : flags & ACTION_FILTER ? SELECTS : 0;

	return how | (plan->is_named ? NAMED : 0) | (plan->id ? 0 : HIDDEN);
}

static void JNICALL warn(JNIEnv *env, jclass recorder, jstring warning)
{
	char text[METHOD_TEXT_BYTES];

	if (copy_string(env, warning, text))
		methods_tell(LANGUAGE_JAVA, HOOK_WARNS, text);
}

static bool method_is(jmethodID method, const char *name, const char *descriptor)
{
	char *its_name = NULL, *its_descriptor = NULL;
	bool is =
		!(*java.tool)->GetMethodName(java.tool, method, &its_name, &its_descriptor, NULL) &&
		strcmp(its_name, name) == 0 && strcmp(its_descriptor, descriptor) == 0;

	java_free(its_name);
	java_free(its_descriptor);
	return is;
}

static jint JNICALL modifiers_of(JNIEnv *env, jclass recorder, jclass owner, jstring name,
				 jstring descriptor)
{
	jint count, modifiers = NO_SUCH_METHOD;
	jmethodID *methods;

	if ((*java.tool)->GetClassMethods(java.tool, owner, &count, &methods))
		return NOT_LINKED;

	const char *name_text = (*env)->GetStringUTFChars(env, name, NULL);
	const char *descriptor_text = name_text ? (*env)->GetStringUTFChars(env, descriptor, NULL) :
						  NULL;

	for (jint i = 0; descriptor_text && i < count && modifiers < 0; i++) {
		if (method_is(methods[i], name_text, descriptor_text))
			(*java.tool)->GetMethodModifiers(java.tool, methods[i], &modifiers);
	}
	if (descriptor_text)
		(*env)->ReleaseStringUTFChars(env, descriptor, descriptor_text);
	if (name_text)
		(*env)->ReleaseStringUTFChars(env, name, name_text);
	java_free(methods);
	return modifiers;
}

static jobjectArray JNICALL method_names(JNIEnv *env, jclass recorder, jclass owner)
{
	jmethodID *methods;
	jint count;

	if ((*java.tool)->GetClassMethods(java.tool, owner, &count, &methods))
		return NULL;

	jclass string = (*env)->FindClass(env, "java/lang/String");
	jobjectArray names = string ? (*env)->NewObjectArray(env, count, string, NULL) : NULL;

	for (jint i = 0; i < count && !(*env)->ExceptionCheck(env); i++) {
		char *text = NULL;

		(*java.tool)->GetMethodName(java.tool, methods[i], &text, NULL, NULL);

		jstring name = (*env)->NewStringUTF(env, text ?: "");

		if (name)
			(*env)->SetObjectArrayElement(env, names, i, name);
		(*env)->DeleteLocalRef(env, name);
		java_free(text);
	}
	java_free(methods);
	return names;
}

bool natives_register(JNIEnv *env)
{
	static const JNINativeMethod natives[] = {
		{ "bindHooks", "()V", calls_bind_hooks },
		{ "intern", "(ZLjava/lang/String;Ljava/lang/String;I)J", intern },
		{ "ask", "(J)I", ask },
		{ "warn", "(Ljava/lang/String;)V", warn },
		{ "modifiersOf", "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)I",
		  modifiers_of },
		{ "methodNames", "(Ljava/lang/Class;)[Ljava/lang/String;", method_names },
	};
	jclass recorder = (*env)->FindClass(env, "callsight/Recorder");

	return recorder && (*env)->RegisterNatives(env, recorder, natives,
						   sizeof(natives) / sizeof(*natives)) == JNI_OK;
}
