import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import javassist.ClassPool;
import javassist.CtClass;

/**
 * A Java agent that makes "listen on every address" mean "listen on loopback".
 *
 * <p>The shuffle service and each job's application master have no setting for their address, and
 * this cluster runs whatever it is sent without asking who sent it.
 */
public final class LoopbackOnly {
  private static final String BIND =
      "(Ljava/net/ProtocolFamily;Ljava/io/FileDescriptor;Ljava/net/InetAddress;I)V";

  public static void premain(String arguments, Instrumentation jvm) throws Exception {
    CtClass net = ClassPool.getDefault().get("sun.nio.ch.Net");
    net.getMethod("bind", BIND)
        .insertBefore("if ($3.isAnyLocalAddress()) $3 = java.net.InetAddress.getLoopbackAddress();");
    jvm.redefineClasses(new ClassDefinition(Class.forName(net.getName()), net.toBytecode()));
  }
}
