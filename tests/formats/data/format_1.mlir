// npuc IR, format 1
builtin.module attributes {onnx.opset_import = {ai.onnx = 17 : i64}, onnx.ir_version = 10 : i64, onnx.graph_name = "case"} {
  func.func @main(%0: tensor<?x8xf32, ["N"]> {nn.name = "x"} loc(unknown), %1: tensor<4xf32> {nn.name = "bias", nn.default = #nn.tensor<[0.5, -inf, 0.0, 1.0] : tensor<4xf32>>} loc(unknown)) -> (tensor<?x4xf32, ["N"]> {nn.name = "Gemm_0_out0"}) {
    %2 = nn.constant <"sha256:0c43f2957858ef1a2ee3e2cec548164d548995c05a42c6588927998cd6dd10d7" : tensor<8x4xf32>> loc(unknown)
    %3 = nn.gemm %0, %2, %1 : (tensor<?x8xf32, ["N"]>, tensor<8x4xf32>, tensor<4xf32>) -> tensor<?x4xf32, ["N"]> loc("Gemm_0"("Gemm_0_out0"))
    func.return %3 : tensor<?x4xf32, ["N"]> loc(unknown)
  } loc(unknown)
} loc(unknown)
