import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Parses each line of JSON and writes it out again, with Jackson's defaults. */
public class Reserialize {
    public static void main(String[] args) throws Exception {
        var mapper = new ObjectMapper();
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = lines.readLine()) != null; ) {
            System.out.write(mapper.writeValueAsBytes(mapper.readTree(line)));
            System.out.println();
        }
    }
}
