import java.util.concurrent.locks.ReentrantLock;

/** `Work shares ROUNDS`, `sleep`, `monitor`, `lock`, `garbage` or `ready`, in any order. */
public class Work {
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static long sink;
    static Object[] kept = new Object[200000];

    static int spin(int n) {
        int h = 1;
        for (int i = 0; i < n; i++) h = h * 31 + (h >>> 3 ^ i); // mark: spin
        return h;
    }

    static int sixty(int n) { return spin(6 * n); }
    static int thirty(int n) { return spin(3 * n); }
    static int ten(int n) { return spin(n); }

    static void shares(int rounds) {
        for (int i = 0, n = 1; i < rounds; i++) {
            n = n * 75 % 65537;
            sink += sixty(n / 2) + thirty(n / 2) + ten(n / 2);
        }
    }

    static void nap(int milliseconds) {
        try {
            Thread.sleep(milliseconds); // mark: nap
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void enter() {
        synchronized (monitor) { // mark: enter
            nap(60);
        }
    }

    static void acquire() {
        lock.lock(); // mark: acquire
        nap(60);
        lock.unlock();
    }

    static void contend(Runnable step) throws InterruptedException {
        Thread[] threads = new Thread[5];
        for (int i = 0; i < threads.length; i++) (threads[i] = new Thread(step)).start();
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] words) throws InterruptedException {
        for (int i = 0; i < words.length; i++) {
            String word = words[i];
            if (word.equals("shares")) shares(Integer.parseInt(words[++i]));
            if (word.equals("sleep")) nap(300);
            if (word.equals("monitor")) contend(Work::enter);
            if (word.equals("lock")) contend(Work::acquire);
            if (word.equals("garbage"))
                for (int k = 0; k < 20000000; k++) kept[k % kept.length] = new int[8];
            if (word.equals("ready")) System.out.println("ready");
        }
    }
}
