import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.tools.DumpLogSegments;

/**
 * Runs kafka-dump-log.sh many times in one JVM: DumpLogRuns RUNS RESULTS.
 *
 * <p>Each line of RUNS is a file and its flags, separated by tabs. For each, RESULTS gets the exit
 * status and the sizes of stdout and stderr as 32-bit numbers, and then both streams.
 */
public class DumpLogRuns {
  public static void main(String[] args) throws Exception {
    PrintStream console = System.err;
    try (DataOutputStream results =
        new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(Path.of(args[1]))))) {
      for (String line : Files.readAllLines(Path.of(args[0]))) {
        String[] words = ("--files\t" + line).split("\t");
        Path index = Path.of(words[1].replaceFirst("\\.timeindex$", ".index"));
        boolean hadIndex = Files.exists(index);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        System.setOut(new PrintStream(out, false, UTF_8));
        System.setErr(new PrintStream(err, false, UTF_8));
        results.writeInt(statusOf(words));
        results.writeInt(out.size());
        results.writeInt(err.size());
        out.writeTo(results);
        err.writeTo(results);
        // The tool creates a missing index, which would change the runs after this one.
        if (!hadIndex) {
          Files.deleteIfExists(index);
        }
      }
    } finally {
      System.setErr(console);
    }
  }

  /** A JVM that ends in an exception exits with 1. */
  static int statusOf(String[] words) {
    try {
      DumpLogSegments.main(words);
      return 0;
    } catch (Throwable thrown) {
      System.err.println(thrown);
      return 1;
    }
  }
}
