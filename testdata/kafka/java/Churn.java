import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Keeps a broker rolling, compacting and deleting until standard input has a line for it.
 *
 * <p>It prints "ready" once the topics exist, and at the end how many writes succeeded and failed.
 */
public class Churn {
    private static final AtomicLong ACKNOWLEDGED = new AtomicLong();
    private static final AtomicLong FAILED = new AtomicLong();
    private static final Callback COUNT = (metadata, error) -> (error == null ? ACKNOWLEDGED : FAILED).incrementAndGet();

    public static void main(String[] arguments) throws Exception {
        var settings = new Properties();
        settings.put("bootstrap.servers", arguments[0]);
        settings.put("linger.ms", "0");
        settings.put("batch.size", "2000");
        var plain = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var admin = Admin.create(settings);
        settings.put("transactional.id", "churn");
        var transactional = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        admin.createTopics(List.of(
                topic("kept", "retention.ms", "-1"),
                topic("compacted", "cleanup.policy", "compact"),
                topic("compacted-in-transactions", "cleanup.policy", "compact"),
                topic("expiring", "retention.ms", "1500"),
                topic("preallocated", "preallocate", "true"),
                topic("trimmed", "retention.ms", "-1"))).all().get();
        transactional.initTransactions();
        System.out.println("ready");

        var random = new Random(1);
        for (int round = 0; System.in.available() == 0; round++) {
            transactional.beginTransaction();
            for (int record = 0; record < 12; record++) {
                String key = "key-" + random.nextInt(300);
                String value = "v".repeat(random.nextInt(600));
                transactional.send(new ProducerRecord<>("compacted-in-transactions", key, value), COUNT);
                plain.send(new ProducerRecord<>("compacted", key, record == 0 ? null : value), COUNT);
                plain.send(new ProducerRecord<>("expiring", key, value), COUNT);
                if (record < 2) {
                    plain.send(new ProducerRecord<>(record == 0 ? "kept" : "preallocated", key, value), COUNT);
                }
            }
            transactional.flush();
            if (random.nextInt(3) == 0) {
                transactional.abortTransaction();
            } else {
                transactional.commitTransaction();
            }
            long offset = plain.send(new ProducerRecord<>("trimmed", "t".repeat(3000)), COUNT).get().offset();
            if (round % 20 == 0) {
                admin.deleteRecords(Map.of(new TopicPartition("trimmed", 0), RecordsToDelete.beforeOffset(offset))).all().get();
                String name = "short-lived-" + round;
                admin.createTopics(List.of(topic(name, "retention.ms", "-1"))).all().get();
                plain.send(new ProducerRecord<>(name, "one record"), COUNT).get();
                if (round > 0) {
                    admin.deleteTopics(List.of("short-lived-" + (round - 20))).all().get();
                }
            }
        }
        plain.close();
        transactional.close();
        admin.close();
        System.out.println(ACKNOWLEDGED + " " + FAILED);
    }

    private static NewTopic topic(String name, String setting, String value) {
        return new NewTopic(name, 1, (short) 1)
            .configs(Map.of("internal.segment.bytes", "16384", "delete.retention.ms", "500", setting, value));
    }
}
