/** Stacks.java makes twins of it. */
public class Made0000 implements java.util.function.IntConsumer {
	public void accept(int round) {
		inMade0000(round);
	}

	void inMade0000(int round) {
		Stacks.spell(Stacks.number, round);
	}
}
