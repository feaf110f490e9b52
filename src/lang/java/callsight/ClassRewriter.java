package callsight;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** Decides which methods of one class get hooks, and which of their calls do. */
final class ClassRewriter {
    private static final int VERSION_OFFSET = 6;
    private static final int VERSION_OF_JAVA_0 = 44;
    // ASM refuses versions newer than itself, but nothing that we touch has changed up to this one.
    private static final int NEWEST_JAVA = 25;

    // Their methods never call the program's.
    private static final List<String> SELF_CONTAINED =
            List.of("java/lang/Math", "java/lang/StrictMath");

    private final Settings settings;
    private final Callees callees;
    private final boolean isOwn;
    private final boolean needsRule;

    // How often each method has come out too large: it loses its calls' hooks, and then its own.
    private final Map<String, Integer> overflows = new HashMap<>();
    private final Map<String, MethodNode> methods = new HashMap<>();
    private ClassNode node;
    private String file;

    ClassRewriter(Settings settings, Callees callees, boolean isOwn, boolean needsRule) {
        this.settings = settings;
        this.callees = callees;
        this.isOwn = isOwn;
        this.needsRule = needsRule;
    }

    private static int versionOf(byte[] bytes) {
        return (bytes[VERSION_OFFSET] & 0xff) << 8 | bytes[VERSION_OFFSET + 1] & 0xff;
    }

    private static ClassReader readerOf(byte[] bytes) {
        byte[] copy = bytes.clone();

        if (versionOf(bytes) > Opcodes.V17) {
            copy[VERSION_OFFSET] = 0;
            copy[VERSION_OFFSET + 1] = Opcodes.V17;
        }
        return new ClassReader(copy);
    }

    static String nameIn(byte[] bytes) {
        return readerOf(bytes).getClassName();
    }

    /** Gives null if there is nothing to change. */
    byte[] rewrite(byte[] bytes) {
        int java = versionOf(bytes) - VERSION_OF_JAVA_0;

        if (java > NEWEST_JAVA) {
            Recorder.warn("classes compiled for Java " + java + " are not traced\n"
                    + "compile them with --release " + NEWEST_JAVA + " or lower");
            return null;
        }

        ClassReader reader = readerOf(bytes);

        while (true) {
            try {
                return rewriteOnce(reader, versionOf(bytes));
            } catch (MethodTooLargeException failure) {
                noteOverflow(failure);
            }
        }
    }

    private void noteOverflow(MethodTooLargeException failure) {
        String selector = failure.getMethodName() + failure.getDescriptor();
        String name = Settings.qualify(node.name, failure.getMethodName());
        int count = overflows.getOrDefault(selector, 0) + 1;

        if (count > 2) {
            throw failure;
        }
        overflows.put(selector, count);
        Recorder.warn((count == 1 ? "the library calls of " + name + " are" : name + " is")
                + " not traced, as the method would pass the JVM's limit of 64 KB");
    }

    private byte[] rewriteOnce(ClassReader reader, int version) {
        List<MethodNode> hooked = new ArrayList<>();
        byte[] result = null;

        node = new ClassNode();
        reader.accept(node, ClassReader.EXPAND_FRAMES);
        node.version = node.version & ~0xffff | version;
        file = node.sourceFile == null ? null
                : node.name.substring(0, node.name.lastIndexOf('/') + 1) + node.sourceFile;
        for (MethodNode method : node.methods) {
            methods.put(method.name + method.desc, method);
        }
        for (MethodNode method : node.methods) {
            if (canHook(method) && hook(method)) {
                hooked.add(method);
            }
        }
        if (!hooked.isEmpty()) {
            ClassWriter writer = new ClassWriter(reader, 0);

            node.accept(writer);
            result = writer.toByteArray();
        }
        if (isOwn) {
            callees.addOwnClass(node.name, file);
        } else {
            for (MethodNode method : hooked) {
                addLibraryMethod(method);
            }
        }
        return result;
    }

    // A call through a bridge reaches the method's hooks too.
    private void addLibraryMethod(MethodNode method) {
        callees.addHookedLibraryMethod(node.name, method.name, method.desc);
        for (MethodNode other : node.methods) {
            if ((other.access & Opcodes.ACC_BRIDGE) != 0 && other.name.equals(method.name)) {
                callees.addHookedLibraryMethod(node.name, other.name, other.desc);
            }
        }
    }

    // Bridges and accessors would count each call twice. The compilers replace an intrinsic with
    // code of their own, so its count would depend on them. Stack traces omit hidden methods.
    private boolean canHook(MethodNode method) {
        boolean isGlue = (method.access & Opcodes.ACC_BRIDGE) != 0
                || (method.access & Opcodes.ACC_SYNTHETIC) != 0
                && (method.name.startsWith("access$") || method.name.equals("<init>"));

        if (!isOwn && method.visibleAnnotations != null) {
            for (AnnotationNode annotation : method.visibleAnnotations) {
                if (annotation.desc.endsWith("IntrinsicCandidate;")
                        || annotation.desc.endsWith("Hidden;")) {
                    return false;
                }
            }
        }
        return method.instructions.size() > 0 && !isGlue && overflowsOf(method) < 2;
    }

    private int overflowsOf(MethodNode method) {
        return overflows.isEmpty() ? 0 : overflows.getOrDefault(method.name + method.desc, 0);
    }

    private long intern(MethodNode method) {
        LineNumberNode first = MethodRewriter.firstLine(method);

        return Recorder.intern(isOwn, Settings.qualify(node.name, method.name), file,
                first == null ? 0 : first.line);
    }

    private MethodNode declaredTarget(MethodInsnNode call) {
        return call.owner.equals(node.name) ? methods.get(call.name + call.desc) : null;
    }

    private boolean needsHook(MethodInsnNode call) {
        MethodNode target = declaredTarget(call);

        if (target != null && target.instructions.size() > 0 || MethodRewriter.isRoot(call)) {
            return false;
        }
        return settings.showsLibraries || !OwnCode.isJdkName(call.owner);
    }

    // Whether nothing that it calls could be shown, if it had no hooks to say that -N applies.
    private boolean callsOnlyExcluded(MethodNode method) {
        for (AbstractInsnNode each : method.instructions) {
            if (each.getOpcode() == Opcodes.INVOKEDYNAMIC) {
                return false;
            }
            if (each.getType() != AbstractInsnNode.METHOD_INSN) {
                continue;
            }

            MethodInsnNode call = (MethodInsnNode) each;
            MethodNode target = declaredTarget(call);
            boolean isKnown = target != null && (call.getOpcode() == Opcodes.INVOKESTATIC
                    || ((target.access | node.access) & Opcodes.ACC_FINAL) != 0
                    || (target.access & Opcodes.ACC_PRIVATE) != 0);
            boolean isUnseen = !settings.showsAllLibraries
                    && (MethodRewriter.isRoot(call) || SELF_CONTAINED.contains(call.owner));

            if (!isUnseen && !(isKnown && target.instructions.size() > 0
                    && (settings.verdictOn(intern(target)) & CallsightHooks.EXCLUDES) != 0)) {
                return false;
            }
        }
        return true;
    }

    private boolean callsSelected(List<MethodInsnNode> calls) {
        for (MethodInsnNode call : calls) {
            if ((settings.verdictOn(call.owner, call.name) & CallsightHooks.SELECTS) != 0) {
                return true;
            }
        }
        return false;
    }

    // Gives null for a method that has hooks already, as when another agent redefines a class.
    private List<MethodInsnNode> callsToHook(MethodNode method) {
        List<MethodInsnNode> calls = new ArrayList<>();
        boolean wanted = isOwn && overflowsOf(method) == 0;

        for (AbstractInsnNode each = method.instructions.getFirst(); each != null;
                each = each.getNext()) {
            if (each instanceof MethodInsnNode) {
                MethodInsnNode call = (MethodInsnNode) each;

                if (call.owner.equals(MethodRewriter.HOOKS)) {
                    return null;
                }
                if (wanted && needsHook(call)) {
                    calls.add(call);
                }
            }
        }
        return calls;
    }

    private boolean hook(MethodNode method) {
        List<MethodInsnNode> calls = callsToHook(method);
        long word = intern(method);
        int verdict = settings.verdictOn(word);
        int how = verdict & (CallsightHooks.SELECTS | CallsightHooks.EXCLUDES);

        if (calls == null || word == 0) {
            return false;
        }
        if ((how & CallsightHooks.EXCLUDES) != 0) {
            if (callsOnlyExcluded(method)) {
                return false;
            }
            calls.clear();
        } else if ((verdict & Recorder.HIDDEN) != 0 && calls.isEmpty()) {
            return false;
        } else if (how == 0 && !(settings.skipsUnselected && callsSelected(calls))) {
            if (needsRule && (verdict & Recorder.NAMED) == 0) {
                return false;
            }
            how = settings.skipsUnselected ? CallsightHooks.IF_SELECTED : 0;
        }
        new MethodRewriter(method, node.version & 0xffff, callees).rewrite(word, how, calls);
        return true;
    }
}
