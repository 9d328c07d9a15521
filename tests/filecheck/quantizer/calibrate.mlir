// RUN: %samples %t.npy '[[0, 255], [17, 3]]'
// RUN: npuc-opt %s -p 'calibrate{data="%t.npy"}' | filecheck %s
// RUN: npuc-opt %s -p 'calibrate{data="%t.npy"}' | npuc-opt -p insert-qdq | filecheck %s --check-prefix QDQ

// An op with several results has a range for each.
// CHECK: nn.split {{.*}}quant.range = [{low = 0.0{{[^,]*}}, high = 1.7{{[^,]*}}, codes = i8}, {low = 0.0{{[^,]*}}, high = 2.55
// QDQ: nn.constant <1.0 : tensor<f32>>
// QDQ-COUNT-3: quant.quantize
func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x1xf32>, tensor<1x1xf32>) {
  %a, %b = nn.split %x axis = 1 outputs = 2 : (tensor<1x2xf32>) -> (tensor<1x1xf32>, tensor<1x1xf32>)
  func.return %a, %b : tensor<1x1xf32>, tensor<1x1xf32>
}
