// Two products in a row, which IREE runs as two dispatches.
func.func @cube(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %square = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>)
                          outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  %cube = linalg.matmul ins(%square, %a : tensor<64x64xf32>, tensor<64x64xf32>)
                        outs(%zero : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %cube : tensor<64x64xf32>
}
