// npuc IR, format 2
builtin.module attributes {onnx.opset_import = {ai.onnx = 17 : i64}, onnx.ir_version = 10 : i64, onnx.graph_name = "tiny", onnx.output_types = [tensor<3x32xf32>], npuc.machine = {vector_bytes = 32 : i64, registers = 16 : i64, l1_bytes = 1024 : i64, l2_bytes = 524288 : i64, threads = 1 : i64, dot_run = 2 : i64, engine = "native"}, npuc.target = "cpu"} {
  func.func @main(%0: memref<3x8xf32> {nn.name = "x"} loc(unknown)) -> (memref<3x32xf32> {nn.name = "y"}) {
    %1 = loop.constant <"sha256:0a346a9adddfe815e515abfd3c4e3a527dbb3c2c0a50b7aa13a1abb8c2ff35cd" : tensor<2x8x16xf32>> loc(unknown)
    %2 = loop.alloc : memref<3x32xf32> loc(unknown)
    loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
      loop.parallel () in [] {
        loop.for (%3) in [2] {
          %4 = loop.view %2[0 + %3 * 16] : memref<3x16xf32, strided<[32, 1], offset: ?>> loc(unknown)
          %5 = loop.view %1[0 + %3 * 128] : memref<8x16xf32, strided<[16, 1], offset: ?>> loc(unknown)
          loop.matmul ins(%0, %5) outs(%4) schedule = #loop.schedule<block = [6, 16], unroll = 4, prefetch = 512> epilogue {
          ^bb0(%6: f32 loc(unknown)):
            %7 = arith.constant 0.000000e+00 : f32 loc(unknown)
            %8 = arith.maximumf %6, %7 : f32 loc(unknown)
            loop.yield %8 loc(unknown)
          } loc(unknown)
        } loc(unknown)
      } loc(unknown)
    } loc(fused["product", "relu"("y")])
    func.return %2 : memref<3x32xf32> loc(unknown)
  } loc(unknown)
} loc(unknown)

