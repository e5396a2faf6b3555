import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import java.io.*;
import org.apache.hadoop.io.compress.*;

/** Stand-ins for the two codecs that Accumulo can use only with Hadoop's native library. */
public class JavaCodecs {
  /** Hadoop's Java streams work, but its dummy compressors fail when Accumulo looks at them. */
  public static class Bzip2 extends BZip2Codec {
    @Override public Compressor createCompressor() { return null; }
    @Override public Decompressor createDecompressor() { return null; }
  }

  /** Streams libzstd's frames with nothing around them, as the native codec does. */
  public static class Zstd extends DefaultCodec {
    @Override public CompressionOutputStream createOutputStream(OutputStream sink, Compressor unused)
        throws IOException {
      var frames = new ZstdOutputStreamNoFinalizer(sink).setCloseFrameOnFlush(true);
      return new CompressionOutputStream(sink) {
        @Override public void write(int b) throws IOException { frames.write(b); }
        @Override public void write(byte[] b, int at, int n) throws IOException { frames.write(b, at, n); }
        @Override public void finish() throws IOException { frames.flush(); }
        @Override public void resetState() {}
      };
    }

    @Override public CompressionInputStream createInputStream(InputStream source, Decompressor unused)
        throws IOException {
      var frames = new ZstdInputStreamNoFinalizer(source);
      return new CompressionInputStream(source) {
        @Override public int read() throws IOException { return frames.read(); }
        @Override public int read(byte[] b, int at, int n) throws IOException { return frames.read(b, at, n); }
        @Override public void resetState() {}
      };
    }
  }
}
