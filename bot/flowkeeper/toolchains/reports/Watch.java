package flowkeeper;

import java.io.*;
import java.lang.annotation.Annotation;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/**
 * A Java agent that logs each call of a test or a hook, and ends the JVM when one takes too long.
 * JUnit 4 has no way to add a listener from outside, and no framework's listener tells a hook from a test.
 * All of them call both with Method.invoke, so those calls are routed through here. jvm_calls.py reads the log.
 */
public final class Watch implements ClassFileTransformer {
    private static final Pattern CALLERS = Pattern.compile(
        "junit/framework/TestCase|org/junit/runners/model/FrameworkMethod\\$1"
        + "|org/junit/platform/commons/util/ReflectionUtils|org/testng/internal/(invokers/)?MethodInvocationHelper");
    private static final Pattern HOOKS = Pattern.compile("org\\.(junit|testng)\\..*\\b(Before\\w*|After\\w*|DataProvider)");
    // A class's setup counts toward no test's time, so the limit that was taken from those says little of it.
    private static final int HOOK_FACTOR = 6;

    private static final Map<Thread, Call> running = new ConcurrentHashMap<>();
    private static final Map<String, Integer> counts = new ConcurrentHashMap<>();
    private static List<String> stopped;
    private static OutputStream log;
    private static long limit;
    private static boolean lists;

    /** Thrown in place of a call that hung or ended the JVM before, so that the framework reports it and goes on. */
    public static final class Stopped extends Error {
        Stopped(int number) { super(String.valueOf(number)); }
    }

    private static final class Call {
        String name;
        long deadline;
    }

    /** The argument is the limit in seconds, whether to only list the tests, and the folder for logs. */
    public static void premain(String argument, Instrumentation instrumentation) throws IOException {
        String[] parts = argument.split(",", 3);
        limit = Long.parseLong(parts[0]) * 1_000_000_000L;
        lists = Boolean.parseBoolean(parts[1]);
        stopped = Files.readAllLines(Paths.get(parts[2], "stopped"));
        log = new FileOutputStream(new File(parts[2], "calls-" + System.nanoTime()));
        write("ready");
        instrumentation.addTransformer(new Watch());
        Thread clock = new Thread(Watch::watchTheClock, "flowkeeper");
        clock.setDaemon(true);
        clock.start();
        Runtime.getRuntime().addShutdownHook(new Thread(Watch::noteExit));
    }

    public static Object invoke(Method method, Object target, Object[] arguments) throws Exception {
        boolean isHook = target == null || Modifier.isStatic(method.getModifiers());
        for (Annotation annotation : method.getDeclaredAnnotations()) {
            isHook |= HOOKS.matcher(annotation.annotationType().getName()).matches();
        }
        Class<?> owner = target == null ? method.getDeclaringClass() : target.getClass();
        String name = (isHook ? "hook\t" : "test\t") + owner.getName() + "\t" + method.getName();
        Call call = new Call();
        call.name = name + "\t" + counts.merge(name, 1, Integer::sum);
        call.deadline = System.nanoTime() + limit * (isHook ? HOOK_FACTOR : 1);
        Call outer = running.put(Thread.currentThread(), call);
        String thrown = "";
        write("start\t" + call.name);
        try {
            if (stopped.contains(call.name)) throw new InvocationTargetException(new Stopped(stopped.indexOf(call.name)));
            if (lists && !isHook && method.getReturnType() == void.class) return null;
            return method.invoke(target, arguments);
        } catch (InvocationTargetException error) {
            thrown = error.getCause().getClass().getName();
            throw error;
        } finally {
            running.compute(Thread.currentThread(), (thread, ended) -> outer);
            write("end\t" + call.name + "\t" + thrown);
        }
    }

    private static void watchTheClock() {
        while (true) {
            try {
                Thread.sleep(200);
                running.forEach((thread, call) -> {
                    if (System.nanoTime() - call.deadline < 0) return;
                    write("hung\t" + call.name + "\t" + stackOf(thread));
                    Runtime.getRuntime().halt(1);
                });
            } catch (InterruptedException | OutOfMemoryError causedByATest) {
                continue;
            }
        }
    }

    private static void noteExit() {
        running.forEach((thread, call) -> {
            String stack = stackOf(thread);
            if (stack.contains("java.lang.Runtime.exit(")) write("exit\t" + call.name + "\t" + stack);
        });
    }

    private static String stackOf(Thread thread) {
        StringJoiner frames = new StringJoiner("\t");
        for (StackTraceElement frame : thread.getStackTrace()) frames.add(frame.toString());
        return frames.toString();
    }

    private static synchronized void write(String line) {
        try {
            log.write((line + "\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] code) {
        if (name == null || !CALLERS.matcher(name).matches()) return null;
        try {
            return Class.forName(Watch.class.getName(), false, loader) == Watch.class ? reroute(code) : null;
        } catch (ClassNotFoundException | IOException outOfReach) {
            return null;
        }
    }

    /** Both calls take the same operands and three bytes, so nothing else in the class file moves. See JVMS 4.4. */
    private static byte[] reroute(byte[] code) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(code);
        int count = in.getChar(8), end = 10;
        int[] starts = new int[count];
        for (int entry = 1; entry < count; entry++) {
            starts[entry] = end;
            switch (code[end]) {
                case 1: end += 3 + in.getChar(end + 1); break;
                case 5: case 6: end += 9; entry++; break;
                case 7: case 8: case 16: case 19: case 20: end += 3; break;
                case 15: end += 4; break;
                default: end += 5;
            }
        }
        for (int at = end; at < code.length - 2; at++) {
            int entry = in.getChar(at + 1);
            boolean callsMethod = code[at] == (byte) 0xb6 && entry < count && code[starts[entry]] == 10;
            if (callsMethod && nameAt(in, starts, starts[entry] + 1).equals("java/lang/reflect/Method")
                    && nameAt(in, starts, starts[entry] + 3).equals("invoke")) {
                in.put(at, (byte) 0xb8).putChar(at + 1, (char) (count + 5));
            }
        }
        in.putChar(8, (char) (count + 6));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.write(code, 0, end);
        String signature = "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;";
        for (String text : new String[] {"flowkeeper/Watch", "invoke", signature}) {
            out.write(1);
            out.writeUTF(text);
        }
        // The class, the name with its signature, and the method that joins them.
        for (int[] entry : new int[][] {{7, count}, {12, count + 1, count + 2}, {10, count + 3, count + 4}}) {
            out.write(entry[0]);
            for (int part = 1; part < entry.length; part++) out.writeChar(entry[part]);
        }
        out.write(code, end, code.length - end);
        return bytes.toByteArray();
    }

    private static String nameAt(ByteBuffer in, int[] starts, int reference) {
        int text = starts[in.getChar(starts[in.getChar(reference)] + 1)];
        return new String(in.array(), text + 3, in.getChar(text + 1), StandardCharsets.UTF_8);
    }
}
