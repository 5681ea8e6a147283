import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import kafka.server.Server;
import org.apache.kafka.common.utils.Utils;

/**
 * Starts and stops one node after another, all in this JVM.
 *
 * <p>Each line of standard input names a properties file. The answer is a line of tab-separated
 * fields: ok, abort, offline or hang, then the cause, or else the times before and after the pass of
 * retention and each log's end. After a failed start the
 * process may end, since threads of that node can be left behind.
 *
 * <p>Kafka's inner classes move between releases, so they are reached by name.
 */
public class BootBrokers {
    /** Long enough for the cleaner's first pass, and for deleted files to go. */
    private static final long SETTLE_MS = 350;
    private static final long PATIENCE_SECONDS = 40;
    private static final long PATIENCE_AFTER_FAILURE_SECONDS = 4;

    private static volatile CompletableFuture<String> outcome;
    private static volatile Server server;

    public static void main(String[] arguments) throws Exception {
        catchExits();
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String file; (file = input.readLine()) != null; ) {
            String answer = boot(Utils.loadProps(file));
            boolean hasStopped = stop(answer.startsWith("ok") ? PATIENCE_SECONDS : PATIENCE_AFTER_FAILURE_SECONDS);
            System.out.println((hasStopped ? "ready\t" : "last\t") + answer.replace('\n', ' '));
            if (!hasStopped) {
                break;
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private static void catchExits() throws ReflectiveOperationException {
        String utils = "org.apache.kafka.common.utils.";
        boolean hasMoved = Utils.class.getResource("internals/Exit.class") != null;
        Class<?> exit = Class.forName(utils + (hasMoved ? "internals.Exit" : "Exit"));
        Class<?> type = Class.forName(exit.getName() + "$Procedure");
        Object procedure = Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (a, b, c) -> halted());
        exit.getMethod("setHaltProcedure", type).invoke(null, procedure);
        exit.getMethod("setExitProcedure", type).invoke(null, procedure);
    }

    private static String boot(Properties settings) {
        var own = outcome = new CompletableFuture<>();
        server = null;
        new Thread(() -> {
            try {
                Method build = kafka.Kafka$.class.getDeclaredMethod("buildServer", Properties.class);
                build.setAccessible(true);
                server = (Server) build.invoke(kafka.Kafka$.MODULE$, settings);
                server.startup();
                Object broker = settings.containsKey("process.roles") ? call(field(server, "broker"), "get") : server;
                own.complete("ok\t" + settle(broker));
            } catch (Throwable failure) {
                own.complete("abort\t" + rootOf(failure));
            }
        }).start();
        return own.completeOnTimeout("hang\t", PATIENCE_SECONDS, TimeUnit.SECONDS).join();
    }

    private static Object halted() {
        StackTraceElement[] stack = Thread.currentThread().getStackTrace();
        boolean isOffline = Arrays.stream(stack).anyMatch(frame -> frame.getMethodName().equals("handleLogDirFailure"));
        outcome.complete((isOffline ? "offline\t" : "abort\t") + "halted by " + Thread.currentThread().getName());
        throw new IllegalStateException("the node would have halted");
    }

    /** Runs the first pass of retention, for which a broker would wait 30 seconds, and lists the logs' ends. */
    private static String settle(Object broker) throws Exception {
        Object manager = call(broker, "logManager");
        Thread.sleep(SETTLE_MS);
        for (int round = 0; round < 50 && !leadsAll(manager); round++) {
            Thread.sleep(100);
        }
        long before = System.currentTimeMillis();
        try {
            call(manager, "cleanupLogs");
        } catch (ReflectiveOperationException failure) {
            // The scheduler only logs a pass that fails.
            failure.printStackTrace();
        }
        var ends = new StringJoiner("\t").add(before + " " + System.currentTimeMillis());
        Thread.sleep(SETTLE_MS);
        for (Object log : logsOf(manager)) {
            ends.add(call(call(log, "dir"), "getName") + " " + call(log, "logEndOffset"));
        }
        return ends.toString();
    }

    private static boolean leadsAll(Object manager) throws ReflectiveOperationException {
        for (Object log : logsOf(manager)) {
            if (!call(log, "highWatermark").equals(call(log, "logEndOffset"))) {
                return false;
            }
        }
        return true;
    }

    private static List<Object> logsOf(Object manager) throws ReflectiveOperationException {
        Object all = call(manager, "allLogs");
        var logs = new ArrayList<>();
        if (all instanceof scala.collection.Iterable<?> some) {
            some.foreach(logs::add);
        } else {
            ((Iterable<?>) all).forEach(logs::add);
        }
        return logs;
    }

    private static Object call(Object target, String name) throws ReflectiveOperationException {
        boolean isPublic = Arrays.stream(target.getClass().getMethods()).anyMatch(it -> it.getName().equals(name));
        Method method = isPublic ? target.getClass().getMethod(name) : target.getClass().getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(target);
    }

    private static Object field(Object target, String name) throws ReflectiveOperationException {
        Field field = target.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(target);
    }

    private static boolean stop(long seconds) {
        Server stopping = server;
        if (stopping == null) {
            return true;
        }
        var stopped = new CompletableFuture<Boolean>();
        new Thread(() -> {
            try {
                stopping.shutdown();
                stopped.complete(true);
            } finally {
                stopped.complete(false);
            }
        }).start();
        return stopped.completeOnTimeout(false, seconds, TimeUnit.SECONDS).join();
    }

    private static Throwable rootOf(Throwable failure) {
        return failure.getCause() == null ? failure : rootOf(failure.getCause());
    }
}
