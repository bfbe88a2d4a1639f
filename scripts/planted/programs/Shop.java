import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.management.JMException;
import javax.management.ObjectName;

/** Shop PORT LIVE_OBJECTS */
public class Shop {
    static final Object cache = new Object();
    static final ScheduledExecutorService housekeeping =
            Executors.newSingleThreadScheduledExecutor(work -> new Thread(work, "housekeeping"));
    static Object[] live;
    static volatile byte[] garbage;
    static long hits;

    static void reload(double seconds) {
        synchronized (cache) {
            long end = System.nanoTime() + (long) (seconds * 1e9);
            while (System.nanoTime() < end) {
                hits += Long.bitCount(end);
            }
        }
    }

    static void diagnose(String command, String... options) {
        try {
            ManagementFactory.getPlatformMBeanServer().invoke(
                    new ObjectName("com.sun.management:type=DiagnosticCommand"), command,
                    new Object[] {options}, new String[] {String[].class.getName()});
        } catch (JMException error) {
            throw new IllegalStateException(error);
        }
    }

    static void later(Runnable work) {
        housekeeping.schedule(work, 20, TimeUnit.MILLISECONDS);
    }

    static void handle(HttpExchange exchange) throws IOException {
        String query = exchange.getRequestURI().getQuery();
        switch (exchange.getRequestURI().getPath()) {
            case "/collect" -> later(System::gc);
            case "/histogram" -> later(() -> diagnose("gcClassHistogram", "-all"));
            case "/reload" -> later(() -> reload(Double.parseDouble(query)));
            case "/garbage" -> garbage = new byte[64 << 10];
            case "/sleep" -> LockSupport.parkNanos((long) (Double.parseDouble(query) * 1e9));
            default -> {
                synchronized (cache) {
                    hits++;
                }
            }
        }
        exchange.sendResponseHeaders(200, 2);
        exchange.getResponseBody().write("ok".getBytes());
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        live = new Object[Integer.parseInt(arguments[1])];
        for (int i = 0; i < live.length; i++) {
            live[i] = new Object[] {new int[1]};
        }
        // The first command loads many classes.
        diagnose("vmUptime");
        // What lives goes to the old generation now, so that young collections stay short.
        System.gc();
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 128);
        server.createContext("/", Shop::handle);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.start();
    }
}
