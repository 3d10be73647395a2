import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** With each codec, writes a plain record, a committed transaction and an aborted one. */
public class Write {
    public static void main(String[] args) {
        for (var codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
            var config = new HashMap<String, Object>(Map.of("bootstrap.servers", args[0], "compression.type", codec));
            try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
                producer.send(new ProducerRecord<>(args[1], codec, "plain".repeat(100)));
            }
            config.put("transactional.id", args[1] + codec);
            try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
                producer.initTransactions();
                producer.beginTransaction();
                producer.send(new ProducerRecord<>(args[1], codec, "committed"));
                producer.send(new ProducerRecord<>(args[1], codec, null));
                producer.commitTransaction();
                producer.beginTransaction();
                producer.send(new ProducerRecord<>(args[1], codec, "aborted"));
                producer.flush();
                producer.abortTransaction();
            }
        }
    }
}
