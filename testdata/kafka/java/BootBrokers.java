import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import kafka.server.BrokerServer;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/**
 * Starts and stops one node after another, all in this JVM.
 *
 * <p>Each line of standard input names a properties file. The answer is a line of tab-separated
 * fields: ok, abort, offline or hang, then the cause or each log's end. After a failed start the
 * process may end, since threads of that node can be left behind.
 */
public class BootBrokers {
    /** Long enough for the first passes of retention and of the cleaner. */
    private static final long SETTLE_MS = 700;
    private static final long PATIENCE_SECONDS = 40;
    private static final long PATIENCE_AFTER_FAILURE_SECONDS = 4;

    private static volatile CompletableFuture<String> outcome;
    private static volatile KafkaRaftServer server;

    public static void main(String[] arguments) throws Exception {
        Exit.setHaltProcedure(BootBrokers::halted);
        Exit.setExitProcedure(BootBrokers::halted);
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String file; (file = input.readLine()) != null; ) {
            String answer = boot(KafkaConfig.fromProps(Utils.loadProps(file), false));
            boolean hasStopped = stop(answer.startsWith("ok") ? PATIENCE_SECONDS : PATIENCE_AFTER_FAILURE_SECONDS);
            System.out.println((hasStopped ? "ready\t" : "last\t") + answer.replace('\n', ' '));
            if (!hasStopped) {
                break;
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private static String boot(KafkaConfig config) {
        var own = outcome = new CompletableFuture<>();
        server = null;
        new Thread(() -> {
            try {
                server = new KafkaRaftServer(config, Time.SYSTEM);
                server.startup();
                Thread.sleep(SETTLE_MS);
                own.complete("ok\t" + logEnds());
            } catch (Throwable failure) {
                own.complete("abort\t" + rootOf(failure));
            }
        }).start();
        return own.completeOnTimeout("hang\t", PATIENCE_SECONDS, TimeUnit.SECONDS).join();
    }

    private static void halted(int status, String message) {
        StackTraceElement[] stack = Thread.currentThread().getStackTrace();
        boolean isOffline = Arrays.stream(stack).anyMatch(frame -> frame.getMethodName().equals("handleLogDirFailure"));
        outcome.complete((isOffline ? "offline\t" : "abort\t") + "halted by " + Thread.currentThread().getName());
        throw new IllegalStateException("the node would have halted");
    }

    /** Coordinators can append at once, so the start of the new leader epoch is given too. */
    private static String logEnds() throws ReflectiveOperationException {
        Field field = KafkaRaftServer.class.getDeclaredField("broker");
        field.setAccessible(true);
        var broker = (BrokerServer) ((scala.Option<?>) field.get(server)).get();
        var ends = new StringJoiner("\t");
        for (UnifiedLog log : broker.logManager().allLogs()) {
            long epochStart = log.leaderEpochCache().latestEntry().map(entry -> entry.startOffset()).orElse(-1L);
            ends.add(log.dir().getName() + " " + log.logEndOffset() + " " + epochStart);
        }
        return ends.toString();
    }

    private static boolean stop(long seconds) {
        KafkaRaftServer stopping = server;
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
