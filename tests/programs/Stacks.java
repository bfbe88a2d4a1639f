import java.io.*;
import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntConsumer;

/**
 * Stacks MODE: runs and waits in many kinds of frames, until its input ends. Then it prints the
 * callers of each place as the JVM sees them, innermost first.
 */
public class Stacks {
	static final Set<String> seen = ConcurrentHashMap.newKeySet();
	static final Object monitor = new Object();
	static volatile boolean ends;
	static volatile long total;
	public static int number;
	static volatile Object garbage;
	static final MutableCallSite site = new MutableCallSite(MethodHandles.constant(long.class, 0L));
	static final MethodHandle rate = site.dynamicInvoker();

	static void tell() {
		StringJoiner line = new StringJoiner(" ");
		StackTraceElement[] frames = new Throwable().getStackTrace();

		for (StackTraceElement frame : Arrays.copyOfRange(frames, 2, frames.length))
			line.add(frame.getClassName() + "." + frame.getMethodName() + ":" +
				 Objects.toString(frame.getFileName(), "") + ":" + Math.max(frame.getLineNumber(), 0));
		seen.add(line.toString());
	}

	/** Round 0 is the one that tells. */
	static void work(int round) {
		String secret = "hunter" + "2".repeat(8);

		if (round == 0)
			tell();
		for (int i = 0; i < 20; i++)
			total += System.nanoTime() + secret.hashCode();
		garbage = new byte[256];
	}

	static void rest() {
		tell();
		try {
			Thread.sleep(3);
		} catch (InterruptedException error) {
			throw new IllegalStateException(error);
		}
	}

	static void größe(int round) {
		try {
			total += (long) rate.invokeExact();
		} catch (Throwable error) {
			throw new IllegalStateException(error);
		}
		work(round);

		work(round);
	}

	static void descend(int depth, int round, long a, long b, long c, long d, long e, long f) {
		if (depth == 0)
			größe(round);
		else
			descend(depth - 1, round, a, b, c, d, e, f);
	}

	static synchronized void fail(int round) {
		work(round);
		if (round % 64 == 0)
			throw new ArithmeticException();
	}

	/** Its frames spell NUMBER. */
	public static void spell(int number, int round) {
		if (number == 0)
			work(round);
		else if (number % 2 == 0)
			spell(number / 2, round);
		else
			spell(number / 2, round);
	}

	static void variety() {
		for (int round = 0; round < 3000; round++) {
			int now = round;

			descend(20, round, 1, 2, 3, 4, 5, 6);
			List.of(1, 2).forEach(item -> größe(now));
			try {
				fail(round);
			} catch (ArithmeticException expected) {
				work(round);
			}
		}
		rest();
	}

	/** Each class is compiled and unloaded, and a twin with other names takes its memory. */
	static void churn(int number) throws Exception {
		String name = String.format("Made%04d", number);
		byte[] code = Files.readString(Path.of("Made0000.class"), StandardCharsets.ISO_8859_1)
				      .replace("Made0000", name).getBytes(StandardCharsets.ISO_8859_1);
		IntConsumer made = (IntConsumer) new ClassLoader() {
			Class<?> define() {
				return defineClass(name, code, 0, code.length);
			}
		}.define().getConstructor().newInstance();

		Stacks.number = number;
		for (int round = 0; round < 6000; round++)
			made.accept(round);
	}

	static void block() {
		synchronized (monitor) {
			total++;
		}
	}

	public static void main(String[] arguments) throws Exception {
		new Thread(() -> {
			synchronized (monitor) {
				new Thread(Stacks::block, "blocked").start();
				new Scanner(System.in).hasNext();
				ends = true;
			}
		}, "reader").start();
		System.out.println("ready");
		for (int number = 1; !ends; number++) {
			if (arguments[0].equals("churn"))
				churn(number % 10000);
			else
				variety();
			// Compiled code has the target built in, so it is thrown away.
			if (arguments[0].equals("recompile") && number % 4 == 0)
				site.setTarget(MethodHandles.constant(long.class, (long) number));
			if (!arguments[0].equals("variety"))
				System.gc();
		}
		seen.forEach(new PrintStream(System.out, true, "UTF-8")::println);
	}
}
