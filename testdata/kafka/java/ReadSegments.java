import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileWriter;
import java.io.IOException;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HexFormat;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;

/**
 * Prints the records of the segment files named on standard input, each name ended by a NUL.
 *
 * <p>Fields are separated by tabs; bytes are in hex, with "-" for null.
 *
 * <pre>
 * record OFFSET TIMESTAMP KEY VALUE [HEADER_KEY HEADER_VALUE]...
 * control OFFSET
 * end ERROR    (once per file; ERROR is empty if Kafka read all of it)
 * </pre>
 */
public class ReadSegments {
  public static void main(String[] args) throws IOException {
    String[] paths = new String(System.in.readAllBytes(), UTF_8).split("\0");
    try (Writer out = new BufferedWriter(new FileWriter(FileDescriptor.out))) {
      for (String path : paths) {
        String error = printRecords(mapReadOnly(Path.of(path)), out);
        out.write("end\t" + error.replaceAll("\\s+", " ") + "\n");
      }
    }
  }

  static ByteBuffer mapReadOnly(Path path) throws IOException {
    try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ)) {
      return file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
    }
  }

  /** Returns why Kafka stopped early, or an empty string. */
  static String printRecords(ByteBuffer segment, Writer out) throws IOException {
    var batches = MemoryRecords.readableRecords(segment).batches().iterator();
    int zeroTail = startOfZeroTail(segment);
    int position = 0;
    try {
      while (position < zeroTail) {
        if (!batches.hasNext()) {
          return "byte " + position + ": incomplete batch";
        }
        RecordBatch batch = batches.next();
        batch.ensureValid();
        out.write(lines(batch));
        position += batch.sizeInBytes();
      }
      return "";
    } catch (RuntimeException | Error e) {
      // A claimed size can exhaust the heap, and snappy throws an Error of its own.
      return "byte " + position + ": " + e;
    }
  }

  /** Kafka's classes take the unused part of a preallocated file for a corrupt batch. */
  static int startOfZeroTail(ByteBuffer segment) {
    int end = segment.limit();
    while (end > 0 && segment.get(end - 1) == 0) {
      end--;
    }
    return end;
  }

  /** Formats a whole batch first, so that one that fails halfway prints nothing. */
  static String lines(RecordBatch batch) {
    StringBuilder lines = new StringBuilder();
    for (Record record : batch) {
      record.ensureValid();
      if (batch.isControlBatch()) {
        lines.append("control\t").append(record.offset());
      } else {
        lines.append("record\t").append(record.offset()).append('\t').append(record.timestamp());
        appendBytes(lines, Utils.toNullableArray(record.key()));
        appendBytes(lines, Utils.toNullableArray(record.value()));
        for (Header header : record.headers()) {
          appendBytes(lines, header.key().getBytes(UTF_8));
          appendBytes(lines, header.value());
        }
      }
      lines.append('\n');
    }
    return lines.toString();
  }

  static void appendBytes(StringBuilder line, byte[] bytes) {
    line.append('\t').append(bytes == null ? "-" : HexFormat.of().formatHex(bytes));
  }
}
