// Starting and stopping, in a JVM that is launched or in one that is running.
#include "lang/java/agent.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "abi/java.h"
#include "runtime/late.h"

enum { OLDEST_RELEASE = 11, WATCH_INTERVAL_NS = 100 * 1000 * 1000 };

struct java_agent java;
HOOK_THREAD_LOCAL struct java_thread java_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_attached, is_watched;
static _Atomic bool awaits_machine;

static bool refuse(const char *text)
{
	methods_tell(LANGUAGE_JAVA, HOOK_REFUSES, text);
	return false;
}

static bool open_tool(JavaVM *machine)
{
	const jvmtiEventCallbacks callbacks = { .ClassFileLoadHook = classes_on_load,
						.SampledObjectAlloc = allocations_on_object };
	jvmtiEnv *tool;
	jint version = 0;

	if (java.tool)
		return true;
	if ((*machine)->GetEnv(machine, (void **)&tool, JVMTI_VERSION_1_2) != JNI_OK)
		return refuse(
			"this JVM has no tool interface (JVMTI)\nuse a full build of OpenJDK");
	(*tool)->GetVersionNumber(tool, &version);
	java.release = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
	if (java.release < OLDEST_RELEASE) {
		hook_tell(LANGUAGE_JAVA, HOOK_REFUSES,
			  "Java %s cannot be traced\nuse Java %d or later",
			  java.release == 1 ? "8 or older" : "9 or 10", OLDEST_RELEASE);
		(*tool)->DisposeEnvironment(tool);
		return false;
	}
	(*tool)->SetEventCallbacks(tool, &callbacks, sizeof(callbacks));
	java.machine = machine;
	java.tool = tool;
	return true;
}

static bool start_recording(JavaVM *machine, JNIEnv *env, bool is_late)
{
	const struct method_settings *settings = methods_settings();
	// Their hooks are the only way to have running threads catch up with the sampler.
	bool rewrites_classes = settings->calls || is_late;

	if (!open_tool(machine))
		return false;
	if (rewrites_classes && !classes_define_agent(env))
		return refuse("this JVM will not take the agent's classes\n"
			      "if another copy of callsight has traced it, use that one");
	if (rewrites_classes && !classes_start(env))
		return refuse("this JVM does not let its classes be rewritten");
	if (settings->allocations && !allocations_start(env, is_late))
		return refuse("this JVM does not report its allocations\n"
			      "if a profiler is sampling them, stop that");
	virtual_threads_follow(env, rewrites_classes);
	if (is_late)
		busy_threads_warn(env);
	hook_tell(LANGUAGE_JAVA, HOOK_STARTED, "Java %u", java.release);
	return true;
}

static void stop_recording(JNIEnv *env)
{
	if (!is_attached)
		return;
	callsight_leave();
	if (java.tool) {
		allocations_stop();
		virtual_threads_follow(env, false);
		classes_restore(env);
	}
	is_attached = false;
}

// While the JVM starts, it is not ready for agents.
static bool is_live(JavaVM *machine)
{
	jvmtiPhase phase = JVMTI_PHASE_LIVE;
	jvmtiEnv *tool;
	jint status = (*machine)->GetEnv(machine, (void **)&tool, JVMTI_VERSION_1_2);

	if (status == JNI_OK) {
		(*tool)->GetPhase(tool, &phase);
		(*tool)->DisposeEnvironment(tool);
	}
	return status != JNI_EDETACHED && phase == JVMTI_PHASE_LIVE;
}

static void start_if_ready(JNIEnv *env)
{
	JavaVM *machine;

	if ((*env)->GetJavaVM(env, &machine) != JNI_OK || !is_live(machine) ||
	    !atomic_exchange(&awaits_machine, false))
		return;
	java_thread.is_busy = true;
	start_recording(machine, env, false);
	java_thread.is_busy = false;
}

HOOK_EXPORT jclass JNICALL JVM_FindLoadedClass(JNIEnv *env, jobject loader, jstring name);

// The class library calls this in the JVM before it loads any class of the program's, however the
// JVM was made. An option such as -agentpath would show in the JVM's arguments or on its stderr.
jclass JNICALL JVM_FindLoadedClass(JNIEnv *env, jobject loader, jstring name)
{
	static void *_Atomic known;
	typeof(JVM_FindLoadedClass) *real = hook_find_real(&known, "JVM_FindLoadedClass");

	if (awaits_machine)
		start_if_ready(env);
	return real(env, loader, name);
}

static void await_machine(void)
{
	awaits_machine = true;
}

const struct language_hook java_hook = { LANGUAGE_JAVA, .start = await_machine };

// A recorder that is killed cannot ask for the classes to be restored.
static void *watch_recorder(void *unused)
{
	JavaVMAttachArgs arguments = { JNI_VERSION_1_8, "callsight" };
	JavaVM *machine = java.machine;
	JNIEnv *env;

	pthread_setname_np(pthread_self(), arguments.name);
	pthread_mutex_lock(&lock);
	while (is_attached && methods_recorder_is_alive()) {
		pthread_mutex_unlock(&lock);
		nanosleep(&(struct timespec){ .tv_nsec = WATCH_INTERVAL_NS }, NULL);
		pthread_mutex_lock(&lock);
	}
	java_thread.is_busy = true;
	if (is_attached &&
	    (*machine)->AttachCurrentThreadAsDaemon(machine, (void **)&env, &arguments) == JNI_OK) {
		stop_recording(env);
		(*machine)->DetachCurrentThread(machine);
	}
	is_watched = false;
	pthread_mutex_unlock(&lock);
	return NULL;
}

static int start_watching(void)
{
	pthread_t watcher;
	int failure = is_watched ? 0 : pthread_create(&watcher, NULL, watch_recorder, NULL);

	if (!is_watched && !failure)
		pthread_detach(watcher);
	is_watched = !failure;
	return failure;
}

static int attach(JavaVM *machine, JNIEnv *env, int pool_id)
{
	if (methods_recorder_is_alive())
		return EBUSY;
	if (!java.tool && !is_live(machine))
		return EAGAIN;
	stop_recording(env);

	int failure = -callsight_join(pool_id);

	if (failure)
		return failure;
	is_attached = true;
	failure = start_recording(machine, env, true) ? start_watching() : JAVA_AGENT_REFUSES;
	if (failure)
		stop_recording(env);
	return failure;
}

// Gives 0 or an errno value. The options are as abi/java.h says.
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *machine, char *options, void *unused)
{
	char *end = NULL;
	long number = options ? strtol(options, &end, 10) : 0;
	bool leaves = end && strcmp(end, JAVA_AGENT_LEAVE) == 0;
	static long joined = -1;
	JNIEnv *env;
	int failure = 0;

	if (!end || end == options || (*end && !leaves) ||
	    (*machine)->GetEnv(machine, (void **)&env, JNI_VERSION_1_8) != JNI_OK)
		return EINVAL;
	pthread_mutex_lock(&lock);
	java_thread.is_busy = true;
	if (!leaves)
		failure = attach(machine, env, (int)number);
	else if (number == joined)
		stop_recording(env);
	if (!leaves && !failure)
		joined = number;
	java_thread.is_busy = false;
	pthread_mutex_unlock(&lock);
	return failure;
}
